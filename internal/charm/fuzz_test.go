package charm_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"testing"

	"github.com/grigri-dev/grigri/internal/charm"
)

// FuzzReadZip checks that no text in a charm's YAML files panics, and that a
// charm which is accepted can be stored and read back.
func FuzzReadZip(f *testing.F) {
	f.Add(
		"name: web\nsummary: s\nrequires: {db: {interface: sql, limit: 1}}\npeers: {ring: r}\n"+
			"storage: {data: {type: filesystem, multiple: {range: 1-3}, minimum-size: 1G}}\n"+
			"resources: {blob: {type: file, filename: b.tgz}}\nassumes: [juju >= 3.1, {any-of: [juju < 4]}]\n",
		"\ufeffoptions:\r\n  port: &p {type: int, default: 80}\r\n  other: *p\r\n  ratio: {type: float, default: 1.10}\r\n",
		"snap: {params: {to: {type: string, default: x}}, required: [to]}\n",
		"bases: [{name: ubuntu, channel: 22.04, architectures: [amd64]}]\n",
	)
	f.Fuzz(func(t *testing.T, metadata, config, actions, manifest string) {
		var archive bytes.Buffer
		files := zip.NewWriter(&archive)
		for _, file := range [][2]string{
			{"metadata.yaml", metadata}, {"config.yaml", config}, {"actions.yaml", actions}, {"manifest.yaml", manifest}, {"dispatch", "#!/bin/sh\n"},
		} {
			header := &zip.FileHeader{Name: file[0]}
			header.SetMode(0o755)
			w, err := files.CreateHeader(header)
			if err == nil {
				_, err = w.Write([]byte(file[1]))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := files.Close(); err != nil {
			t.Fatal(err)
		}
		read, err := charm.ReadZip(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
		if err != nil {
			return
		}
		stored, err := json.Marshal(read)
		if err == nil {
			err = json.Unmarshal(stored, new(charm.Charm))
		}
		if err != nil {
			t.Errorf("an accepted charm cannot be stored: %v", err)
		}
	})
}
