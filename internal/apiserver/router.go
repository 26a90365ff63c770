package apiserver

import "net/http"

// router is a ServeMux that can list its routes, so that none escapes the test of who may use them.
type router struct {
	mux      http.ServeMux
	patterns []string
}

func (r *router) Handle(pattern string, handler http.Handler) {
	r.patterns = append(r.patterns, pattern)
	r.mux.Handle(pattern, handler)
}

func (r *router) HandleFunc(pattern string, handler http.HandlerFunc) { r.Handle(pattern, handler) }

func (r *router) ServeHTTP(w http.ResponseWriter, req *http.Request) { r.mux.ServeHTTP(w, req) }
