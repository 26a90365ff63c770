package apiserver

import "github.com/grigri-dev/grigri/internal/apiserver/facade"

// Routes returns the pattern of every HTTP route.
func Routes() []string { return (&Server{registry: facade.NewRegistry()}).routes().patterns }
