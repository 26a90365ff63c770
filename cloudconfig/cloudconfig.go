package cloudconfig

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/internal/extradata"
)

// MaxUserData is the size of the largest user-data that every cloud accepts. It is EC2's limit.
const MaxUserData = 16 << 10

// installerPath is in memory, so the installer does not outlast the first boot.
const installerPath = "/run/grigri-install"

// CloudConfig returns the machine's user-data for cloud-init. The installer in
// it is compressed if that is what it takes to fit MaxUserData.
//
// Anyone on a machine can read its user-data. So a first controller's only lets
// the operator in, and needs no keys or tools; Script does the rest.
func CloudConfig(icfg *instancecfg.InstanceConfig) ([]byte, error) {
	text, err := cloudConfig(icfg)
	return text, errors.Annotatef(err, "cannot make the user-data of machine %s", icfg.MachineId)
}

func cloudConfig(icfg *instancecfg.InstanceConfig) ([]byte, error) {
	extra, err := extradata.Parse(icfg.CloudInitUserData)
	if err != nil {
		return nil, err
	}
	script := accessScript(icfg)
	if !icfg.Bootstrap {
		if script, err = installer(icfg); err != nil {
			return nil, err
		}
	}
	text, err := document(icfg, extra, file{Path: installerPath, Permissions: "0700", Content: script})
	if err != nil || len(text) <= MaxUserData {
		return text, err
	}
	var packed bytes.Buffer
	// Nothing can go wrong in memory, at a level that exists.
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = zip.Write([]byte(script))
	_ = zip.Close()
	return document(icfg, extra, file{
		Path: installerPath, Permissions: "0700", Encoding: "gz+b64", Content: base64.StdEncoding.EncodeToString(packed.Bytes()),
	})
}

// file is an item of write_files.
type file struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions,omitempty"`
	Encoding    string `yaml:"encoding,omitempty"`
	Content     string `yaml:"content"`
}

// document merges the operator's cloud-config with what runs the installer.
func document(icfg *instancecfg.InstanceConfig, extra extradata.Data, installer file) ([]byte, error) {
	doc := map[string]any{"output": map[string]string{"all": "| tee -a " + quote(icfg.CloudInitOutputLog)}}
	files := []any{installer}
	// The operator's packages are installed before the installer runs.
	if proxy := icfg.AptProxySettings.AptConfig(); proxy != "" {
		files = append(files, file{Path: aptProxyPath, Content: proxy})
	}
	if icfg.AptMirror != "" {
		doc["apt"] = map[string]any{"primary": []any{map[string]any{"arches": []string{"default"}, "uri": mirrorURL(icfg.AptMirror)}}}
	}
	for pair := range slices.Chunk(extra.Other, 2) {
		doc[pair[0].Value] = pair[1]
	}
	if icfg.MachineContainerHostname != "" {
		doc["hostname"] = icfg.MachineContainerHostname
	}
	doc["write_files"] = append(files, items(extra.Files)...)
	doc["runcmd"] = slices.Concat(commands(extra.Before), []any{"sh " + installerPath + " || exit"}, commands(extra.After))

	out := bytes.NewBufferString("#cloud-config\n")
	for _, key := range slices.Sorted(maps.Keys(icfg.Tags)) {
		fmt.Fprintf(out, "# tag %+q = %+q\n", key, icfg.Tags[key])
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		return nil, errors.Trace(err)
	}
	err := encoder.Close()
	return out.Bytes(), errors.Trace(err)
}

func items(nodes []*yaml.Node) []any {
	list := make([]any, len(nodes))
	for i, node := range nodes {
		list[i] = node
	}
	return list
}

// commands makes text of every word. cloud-init would run none of the list if
// one command were the boolean true, and would turn 0644 into 420.
func commands(nodes []*yaml.Node) []any {
	list := make([]any, len(nodes))
	for i, node := range nodes {
		if list[i] = node.Value; node.Kind == yaml.SequenceNode {
			list[i] = commands(node.Content)
		}
	}
	return list
}
