package clientstore

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// clouds.yaml and credentials.yaml each hold one section of the same name.
// They are apart from Files, so that a mistake in one stops only the commands that need it.
const (
	cloudsSection      = "clouds"
	credentialsSection = "credentials"
)

// section has a file's entries as they were written.
type section = map[string]yaml.Node

func (s Store) sectionPath(name string) string { return filepath.Join(s.Dir, name+".yaml") }

// readSection needs no lock, since it reads one file.
func readSection[T any](s Store, name string, parse func(yamlin.Node) (T, error)) (_ map[string]T, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot read the client's %s", name)
	parsed := map[string]T{}
	file, err := yamlin.ReadFile(s.sectionPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return parsed, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := clouddef.Section(file, name)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if parsed[entry.Key], err = parse(entry.Value); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func (s Store) editSection(ctx context.Context, name string, change func(section) error) error {
	unlock, err := s.lockToWrite(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var document map[string]yaml.Node
	entries := section{}
	file, err := yamlin.ReadFile(s.sectionPath(name))
	if err == nil {
		// Decode would quote what it found in the wrong place, which may be a secret.
		_, err = clouddef.Section(file, name)
	}
	if err == nil {
		err = file.Decode(&document)
	}
	if err == nil {
		err = file.Get(name).Decode(&entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Annotatef(err, "cannot read the client's %s", name)
	}
	if err := change(entries); err != nil {
		return err
	}
	if err := setEntry(&document, name, entries, len(entries) > 0); err != nil {
		return err
	}
	text, err := encode(document)
	if err != nil {
		return errors.Annotatef(err, "cannot encode the client's %s", name)
	}
	return replace(s.sectionPath(name), text)
}

// setEntry stores a value under a key, or deletes the key if it is not to be kept.
func setEntry(entries *section, key string, value any, keep bool) error {
	if !keep {
		delete(*entries, key)
		return nil
	}
	var node yaml.Node
	err := node.Encode(value)
	put(entries, key, node)
	return errors.Trace(err)
}

// Clouds returns the clouds that were added to the client, by name.
func (s Store) Clouds() (map[string]params.Cloud, error) {
	return readSection(s, cloudsSection, clouddef.ParseCloud)
}

// SetCloud adds or replaces a cloud.
func (s Store) SetCloud(ctx context.Context, name string, definition params.Cloud) error {
	return s.editSection(ctx, cloudsSection, func(clouds section) error {
		return setEntry(&clouds, name, clouddef.Document(definition), true)
	})
}

// RemoveCloud forgets a cloud. Its credentials stay.
func (s Store) RemoveCloud(ctx context.Context, name string) error {
	return s.editSection(ctx, cloudsSection, func(clouds section) error {
		if _, ok := clouds[name]; !ok {
			return errors.NewNotFound(nil, fmt.Sprintf("cloud %q not found among those added to this client", name))
		}
		delete(clouds, name)
		return nil
	})
}

// Credentials returns the client's credentials, by cloud.
func (s Store) Credentials() (map[string]clouddef.Credentials, error) {
	return readSection(s, credentialsSection, clouddef.ParseCredentials)
}

func (s Store) editCredentials(ctx context.Context, cloudName string, change func(*section) error) error {
	return s.editSection(ctx, credentialsSection, func(clouds section) error {
		var entries section
		if node, ok := clouds[cloudName]; ok && node.Decode(&entries) != nil {
			return errors.Errorf("cannot read %s: line %d does not hold credentials by name", s.sectionPath(credentialsSection), node.Line)
		}
		if err := change(&entries); err != nil {
			return err
		}
		return setEntry(&clouds, cloudName, entries, len(entries) > 0)
	})
}

// SetCredentials adds or replaces some of a cloud's credentials, and the defaults that are set.
func (s Store) SetCredentials(ctx context.Context, cloudName string, added clouddef.Credentials) error {
	values := map[string]any{}
	for name, credential := range added.ByName {
		attributes := map[string]string{"auth-type": credential.AuthType}
		maps.Copy(attributes, credential.Attributes)
		values[name] = attributes
	}
	for key, value := range map[string]string{clouddef.DefaultCredentialKey: added.DefaultCredential, clouddef.DefaultRegionKey: added.DefaultRegion} {
		if value != "" {
			values[key] = value
		}
	}
	return s.editCredentials(ctx, cloudName, func(entries *section) error {
		for key, value := range values {
			if err := setEntry(entries, key, value, true); err != nil {
				return err
			}
		}
		return nil
	})
}

// RemoveCredential forgets a credential.
func (s Store) RemoveCredential(ctx context.Context, cloudName, name string) error {
	return s.editCredentials(ctx, cloudName, func(entries *section) error {
		if (*entries)[name].Kind != yaml.MappingNode {
			return errors.NewNotFound(nil, fmt.Sprintf("credential %q for cloud %q not found on this client", name, cloudName))
		}
		delete(*entries, name)
		if (*entries)[clouddef.DefaultCredentialKey].Value == name {
			delete(*entries, clouddef.DefaultCredentialKey)
		}
		return nil
	})
}
