// Package hubtest is a Charmhub on loopback, for tests. It keeps its own
// spelling of the wire format, so that a slip in the client's shows.
package hubtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// Release is a revision in a channel: of a charm for one Ubuntu release on any architecture, or else of a bundle.
type Release struct {
	Name, Channel, Ubuntu string
	Revision              int
	Archive               []byte
	// Resources has the revision of each. Its content is "NAME REVISION".
	Resources map[string]int
}

func (r Release) kind() string {
	if r.Ubuntu == "" {
		return "bundle"
	}
	return "charm"
}

// Server serves the releases that it is given.
type Server struct {
	*httptest.Server
	mu        sync.Mutex
	releases  []Release
	files     map[string][]byte
	requests  int
	downloads int
	faults    []http.HandlerFunc
}

type object = map[string]any

// Start returns a server, which the caller closes.
func Start() *Server {
	s := &Server{files: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/charms/info/{name}", s.info)
	mux.HandleFunc("GET /v2/charms/find", s.find)
	mux.HandleFunc("POST /v2/charms/refresh", s.refresh)
	mux.HandleFunc("GET /files/{hash}", func(w http.ResponseWriter, r *http.Request) {
		s.downloads++
		_, _ = w.Write(s.files[r.PathValue("hash")])
	})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		handler := mux.ServeHTTP
		if len(s.faults) > 0 {
			if s.faults[0] != nil {
				handler = s.faults[0]
			}
			s.faults = s.faults[1:]
		}
		handler(w, r)
	}))
	return s
}

// Publish adds a release, which outranks those before it.
func (s *Server) Publish(release Release) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases = slices.Insert(s.releases, 0, release)
}

// Fail has the handlers answer the next requests. A nil one leaves its request alone.
func (s *Server) Fail(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, handlers...)
}

// Requests counts the requests so far.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Downloads counts the files that were sent so far.
func (s *Server) Downloads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.downloads
}

func (s *Server) file(content []byte) object {
	hash := fmt.Sprintf("%x", sha256.Sum256(content))
	s.files[hash] = content
	return object{"url": s.URL + "/files/" + hash, "size": len(content), "hash-sha-256": hash}
}

func reply(w http.ResponseWriter, status int, body object) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, object{"error-list": []object{{"code": code, "message": message}}})
}

func (s *Server) resources(r Release, pinned map[string]int) []object {
	resources := []object{}
	for name, revision := range r.Resources {
		revision = cmp.Or(pinned[name], revision)
		resources = append(resources, object{"name": name, "type": "file", "revision": revision, "download": s.file(fmt.Appendf(nil, "%s %d", name, revision))})
	}
	return resources
}

func (s *Server) entry(name string) object {
	var listings []object
	var oldest Release
	for _, r := range s.releases {
		if track, risk, _ := strings.Cut(r.Channel, "/"); r.Name == name {
			var base object
			if oldest = r; r.kind() == "charm" {
				base = object{"name": "ubuntu", "channel": r.Ubuntu, "architecture": "all"}
			}
			listings = append(listings, object{
				"channel":  object{"name": r.Channel, "track": track, "risk": risk, "released-at": "2026-01-02T03:04:05+00:00", "base": base},
				"revision": object{"revision": r.Revision, "version": fmt.Sprint(r.Revision), "download": s.file(r.Archive)},
			})
		}
	}
	if len(listings) == 0 {
		return nil
	}
	usual := maps.Clone(listings[len(listings)-1])
	usual["resources"] = s.resources(oldest, nil)
	return object{"type": oldest.kind(), "id": "id-" + name, "name": name, "channel-map": listings, "default-release": usual,
		"result": object{"summary": "About " + name, "store-url": s.URL + "/" + name, "publisher": object{"display-name": "Example"}}}
}

func (s *Server) info(w http.ResponseWriter, r *http.Request) {
	if !accepts(w, infoFields, splitFields(r)) {
		return
	}
	if entry := s.entry(r.PathValue("name")); entry != nil {
		reply(w, http.StatusOK, described(entry, splitFields(r)))
		return
	}
	fail(w, http.StatusNotFound, "resource-not-found", "No charm or bundle with that name.")
}

func (s *Server) find(w http.ResponseWriter, r *http.Request) {
	if !accepts(w, findFields, splitFields(r)) {
		return
	}
	found := map[string]object{}
	for _, release := range s.releases {
		if strings.Contains(release.Name, r.FormValue("q")) {
			found[release.Name] = described(s.entry(release.Name), splitFields(r))
		}
	}
	reply(w, http.StatusOK, object{"results": slices.Collect(maps.Values(found))})
}

func (s *Server) refresh(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Fields  []string
		Actions []struct {
			Name, Channel string
			Revision      *int
			Base          struct{ Channel string }
			Pinned        []struct {
				Name     string
				Revision int
			} `json:"resource-revisions"`
		}
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Actions) != 1 {
		fail(w, http.StatusBadRequest, "api-error", "Bad request.")
		return
	}
	if !accepts(w, refreshFields, request.Fields) {
		return
	}
	action := request.Actions[0]
	result := object{"result": "error", "error": object{"code": "revision-not-found", "message": "No revision was found in the Store."}}
	for _, release := range s.releases {
		matches := strings.HasSuffix("/"+release.Channel, "/"+action.Channel) && (release.Ubuntu == action.Base.Channel || release.kind() == "bundle")
		if action.Revision != nil {
			matches = action.Channel == "" && *action.Revision == release.Revision
		}
		if !matches || release.Name != action.Name {
			continue
		}
		pinned := map[string]int{}
		for _, pin := range action.Pinned {
			pinned[pin.Name] = pin.Revision
		}
		whole := object{"type": release.kind(), "revision": release.Revision, "download": s.file(release.Archive), "resources": s.resources(release, pinned)}
		result = object{"result": "install", "effective-channel": release.Channel, "charm": only(whole, request.Fields)}
		break
	}
	reply(w, http.StatusOK, object{"results": []object{result}, "error-list": []object{}})
}
