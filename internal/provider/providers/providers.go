// Package providers is the list of the providers that Grigri has. It is apart
// from package provider, which they all import.
package providers

import (
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/internal/provider/lxd"
	"github.com/grigri-dev/grigri/internal/provider/manual"
)

// ForCloud returns the provider of the cloud that an operator named.
func ForCloud(name string) (provider.Provider, error) {
	if name == lxd.Localhost || name == lxd.Localhost+"/"+lxd.Localhost || name == lxd.Type+"/"+lxd.Localhost {
		name = lxd.Type
	} else if strings.HasPrefix(name, manual.Type+"/") {
		name = manual.Type
	}
	p, err := ForType(name)
	if err != nil {
		return nil, errors.NewNotFound(nil, fmt.Sprintf("there is no cloud called %q\nUse %q for processes on this host, %q for containers, or manual/USER@HOST for a host of yours.", name, local.Type, lxd.Type))
	}
	return p, nil
}

// ForType returns the provider for a cloud.Cloud's Type.
func ForType(cloudType string) (provider.Provider, error) {
	switch cloudType {
	case local.Type:
		return local.Provider{}, nil
	case lxd.Type:
		return lxd.Provider{Socket: lxd.ControllerSocket}, nil
	case manual.Type:
		return manual.Provider{}, nil
	}
	return nil, errors.NewNotSupported(nil, fmt.Sprintf("this release has no provider for clouds of type %q", cloudType))
}

// Open returns the Environ that spec describes.
func Open(spec provider.Spec) (provider.Environ, error) {
	p, err := ForType(spec.Cloud.Type)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return p.Open(spec)
}
