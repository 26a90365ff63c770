// Package streamtest is an image server on loopback, with metadata and no images.
package streamtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// Server publishes images as Ubuntu's does.
type Server struct {
	*httptest.Server
	mu     sync.Mutex
	images []cloud.Image
}

// Start returns a server that the caller must close.
func Start(images ...cloud.Image) *Server {
	s := &Server{images: images}
	mux := http.NewServeMux()
	mux.HandleFunc("/streams/v1/index.json", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"format": "index:1.0", "index": {
			"cloud": {"datatype": "image-ids", "path": "streams/v1/cloud.json"},
			"download": {"datatype": "image-downloads", "path": "streams/v1/download.json"}}}`))
	})
	mux.HandleFunc("/streams/v1/download.json", s.serveProducts)
	s.Server = httptest.NewServer(mux)
	return s
}

// Container returns an image whose fingerprint repeats one digit.
func Container(base, arch, serial, digit string) cloud.Image {
	return cloud.Image{Base: base, Arch: arch, Type: "container", Serial: serial, Fingerprint: strings.Repeat(digit, 64)}
}

// Publish adds an image.
func (s *Server) Publish(image cloud.Image) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images = append(s.images, image)
}

func (s *Server) serveProducts(w http.ResponseWriter, _ *http.Request) {
	type object = map[string]any
	s.mu.Lock()
	defer s.mu.Unlock()
	products := object{}
	for _, image := range s.images {
		system, version, _ := strings.Cut(image.Base, "@")
		key := "combined_squashfs_sha256"
		if image.Type != "container" {
			key = "combined_disk1-img_sha256"
		}
		products[image.Fingerprint] = object{"arch": image.Arch, "os": system, "version": version, "versions": object{
			image.Serial: object{"items": object{"lxd.tar.xz": object{"ftype": "lxd.tar.xz", key: image.Fingerprint}}},
		}}
	}
	_ = json.NewEncoder(w).Encode(object{"format": "products:1.0", "products": products})
}
