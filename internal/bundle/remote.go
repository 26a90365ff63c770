package bundle

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Parse is Read for a bundle that came over the network. Its author does not
// own this host's files, so only the overlays, which are paths, may name any.
func Parse(name string, text []byte, overlays ...string) (*Bundle, error) {
	documents, err := yamlin.ParseDocuments(name, text)
	r := reader{err: err}
	for _, document := range documents {
		r.refuseFiles(document)
	}
	if r.err != nil {
		return nil, errors.Annotate(r.err, "cannot read the bundle")
	}
	return readOver(documents, overlays)
}

func (r *reader) refuseFiles(document yamlin.Node) {
	refuseIf := func(n yamlin.Node, isFile bool) {
		if isFile {
			r.fail(n.Errorf("only a bundle on the client's disk can name a file"))
		}
	}
	for _, section := range []string{"applications", "machines"} {
		for _, e := range r.entries(document.Get(section)) {
			source := r.text(e.Value.Get("charm"))
			refuseIf(e.Value.Get("charm"), charm.IsPath(source) && !isLocalURL(source))
			for _, resource := range r.entries(e.Value.Get("resources")) {
				refuseIf(resource.Value, !resource.Value.IsNull() && !isNumber(r.text(resource.Value)))
			}
			for _, item := range append(r.entries(e.Value.Get("options")), r.entries(e.Value.Get("annotations"))...) {
				refuseIf(item.Value, isInclude(r.text(item.Value)))
			}
		}
	}
}
