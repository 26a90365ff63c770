// Package simplestreams reads which LXD images a simplestreams server publishes.
//
// It downloads no image. LXD does that, and checks each against its fingerprint.
package simplestreams

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/net/http/httpproxy"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/internal/cloud"
)

const (
	// The servers that the lxc command calls "ubuntu:" and "ubuntu-daily:".
	releaseServer = "https://cloud-images.ubuntu.com/releases"
	dailyServer   = "https://cloud-images.ubuntu.com/daily"

	maxDocument = 128 << 20
)

// Server says how to reach one.
type Server struct {
	URL   string         `json:"url"`
	Proxy proxy.Settings `json:"proxy"`
}

// Configured returns a model's image server. It is zero for a model that boots
// a local image and names no server, since that may well have no internet.
func Configured(settings config.Model) Server {
	fallback := releaseServer
	if settings.LXDImage() != "" {
		fallback = ""
	} else if settings.ImageStream() == "daily" {
		fallback = dailyServer
	}
	if address := cmp.Or(settings.ImageMetadataURL(), fallback); address != "" {
		return Server{URL: address, Proxy: settings.CharmhubProxySettings()}
	}
	return Server{}
}

// Images returns every image for an architecture, the newest builds first.
func (s Server) Images(ctx context.Context, arch string) ([]cloud.Image, error) {
	var images []cloud.Image
	err := eachEntry(ctx, s, "streams/v1/index.json", "index", func(stream stream) error {
		if stream.Datatype != "image-downloads" {
			return nil
		}
		return eachEntry(ctx, s, stream.Path, "products", func(p product) error {
			if p.Arch == arch {
				images = append(images, p.images()...)
			}
			return nil
		})
	})
	slices.SortFunc(images, func(a, b cloud.Image) int {
		return cmp.Or(cmp.Compare(b.Serial, a.Serial), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	return images, err
}

type stream struct{ Datatype, Path string }

type product struct {
	Arch, OS, Release, Version string
	Versions                   map[string]struct{ Items map[string]item }
}

// item is a file of a build. That of type lxd.tar.xz has the fingerprint of each image that it is a part of.
type item struct {
	Type     string `json:"ftype"`
	SHA256   string `json:"sha256"`
	Squashfs string `json:"combined_squashfs_sha256"`
	RootXZ   string `json:"combined_rootxz_sha256"`
	Combined string `json:"combined_sha256"`
	DiskKVM  string `json:"combined_disk-kvm-img_sha256"`
	Disk1    string `json:"combined_disk1-img_sha256"`
	UEFI1    string `json:"combined_uefi1-img_sha256"`
}

var (
	isFingerprint = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
	isName        = regexp.MustCompile(`^[[:graph:]]{1,64}$`).MatchString
)

func (p product) images() (images []cloud.Image) {
	base := strings.ToLower(p.OS) + "@" + cmp.Or(p.Version, p.Release)
	for serial, build := range p.Versions {
		add := func(kind, fingerprint string) {
			if isFingerprint(fingerprint) && isName(base) && isName(serial) {
				images = append(images, cloud.Image{Base: base, Arch: p.Arch, Type: kind, Serial: serial, Fingerprint: fingerprint})
			}
		}
		for file := range maps.Values(build.Items) {
			switch file.Type {
			case "lxd.tar.xz":
				add("container", cmp.Or(file.Squashfs, file.RootXZ, file.Combined))
				add("virtual-machine", cmp.Or(file.DiskKVM, file.UEFI1, file.Disk1))
			case "lxd_combined.tar.gz":
				add("container", file.SHA256)
			}
		}
	}
	return images
}

// eachEntry fetches a document, and decodes the values of one of its maps in turn: Ubuntu's is too large to hold whole.
func eachEntry[T any](ctx context.Context, s Server, path, key string, visit func(T) error) error {
	body, err := s.open(ctx, path)
	if err != nil {
		return errors.Annotatef(err, "cannot fetch %s", path)
	}
	defer body.Close()
	decoder, found := json.NewDecoder(io.LimitReader(body, maxDocument)), false
	var refusal error
	err = eachKey(decoder, func(name json.Token) error {
		if name != key {
			return decoder.Decode(new(json.RawMessage))
		}
		found = true
		return eachKey(decoder, func(json.Token) error {
			var entry T
			if err := decoder.Decode(&entry); err != nil {
				return err
			}
			refusal = visit(entry)
			return refusal
		})
	})
	if err == nil && !found {
		err = errors.Errorf("it has no %q", key)
	}
	return cmp.Or(refusal, errors.Annotatef(err, "cannot read %s as simplestreams", path))
}

// eachKey reads an object, and leaves each of its values to read.
func eachKey(decoder *json.Decoder, read func(key json.Token) error) error {
	if start, err := decoder.Token(); err != nil {
		return err
	} else if start != json.Delim('{') {
		return errors.New("want a JSON object")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err == nil {
			err = read(key)
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (s Server) open(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(s.URL, "/")+"/"+path, nil)
	if err != nil {
		return nil, errors.Trace(err)
	}
	proxyFor := (&httpproxy.Config{HTTPProxy: s.Proxy.Http, HTTPSProxy: s.Proxy.Https, NoProxy: s.Proxy.NoProxy}).ProxyFunc()
	client := http.Client{Transport: &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Trace(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, errors.Errorf("the server answered %s", response.Status)
	}
	return response.Body, nil
}
