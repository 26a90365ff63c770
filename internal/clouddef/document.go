package clouddef

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/api/params"
)

// Endpoints are those of a cloud or of one region.
type Endpoints struct {
	Endpoint         string `json:"endpoint,omitempty" yaml:"endpoint,omitempty"`
	IdentityEndpoint string `json:"identity-endpoint,omitempty" yaml:"identity-endpoint,omitempty"`
	StorageEndpoint  string `json:"storage-endpoint,omitempty" yaml:"storage-endpoint,omitempty"`
}

// Written is a cloud as files and commands write it.
type Written struct {
	Type           string   `json:"type" yaml:"type"`
	AuthTypes      []string `json:"auth-types,omitempty" yaml:"auth-types,omitempty,flow"`
	Endpoints      `yaml:",inline"`
	Regions        regions                   `json:"regions,omitempty" yaml:"regions,omitempty"`
	Config         map[string]any            `json:"config,omitempty" yaml:"config,omitempty"`
	RegionConfig   map[string]map[string]any `json:"region-config,omitempty" yaml:"region-config,omitempty"`
	CACertificates []string                  `json:"ca-certificates,omitempty" yaml:"ca-certificates,omitempty"`
	SkipTLSVerify  bool                      `json:"skip-tls-verify,omitempty" yaml:"skip-tls-verify,omitempty"`
}

// Document returns what encodes as the entry that ParseCloud reads.
func Document(c params.Cloud) Written {
	return Written{
		Type: c.Type, AuthTypes: c.AuthTypes, Endpoints: Endpoints{c.Endpoint, c.IdentityEndpoint, c.StorageEndpoint},
		Regions: c.Regions, Config: c.Config, RegionConfig: c.RegionConfig, CACertificates: c.CACertificates, SkipTLSVerify: c.SkipTLSVerify,
	}
}

// regions encodes as a map that keeps its order, since the first is the default.
type regions []params.CloudRegion

func (r regions) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, region := range r {
		member, err := json.Marshal(map[string]Endpoints{region.Name: {region.Endpoint, region.IdentityEndpoint, region.StorageEndpoint}})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, member[1:len(member)-1]...)
	}
	return append(text, '}'), nil
}

func (r regions) MarshalYAML() (any, error) {
	all := &yaml.Node{Kind: yaml.MappingNode}
	for _, region := range r {
		var member yaml.Node
		if err := member.Encode(map[string]Endpoints{region.Name: {region.Endpoint, region.IdentityEndpoint, region.StorageEndpoint}}); err != nil {
			return nil, err
		}
		all.Content = append(all.Content, member.Content...)
	}
	return all, nil
}
