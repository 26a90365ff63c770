package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	stderrors "errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/grigri-dev/grigri/internal/storedir"
)

func (c Config) markRemoved() error {
	if err := storedir.MarkRemoved(c.Dir); err != nil {
		return stderrors.Join(ErrRemoved, err)
	}
	return ErrRemoved
}

// chooseStart sets c to resume, join or create a cluster, or refuses.
func chooseStart(ctx context.Context, config Config, c *embed.Config) error {
	removed := storedir.Removed(config.Dir)
	switch {
	case !removed && wal.Exist(filepath.Join(config.Dir, "member", "wal")):
		c.ForceNewCluster = config.Secede
		return nil
	case len(config.Join) > 0:
	case removed:
		return ErrRemoved
	case config.Create:
		// No two stores then share an id, though they have the same address.
		c.InitialClusterToken = rand.Text()
		return nil
	default:
		return errors.New("it holds no data; check that the disk is mounted and the data directory is right")
	}

	members, err := fetchMembers(ctx, config, c)
	if err != nil {
		return errors.Annotate(err, "cannot reach the other controllers")
	}
	// A voter that came back empty would break the promises that it made with its votes.
	if !slices.ContainsFunc(members, func(m membership.Member) bool { return m.Name == config.Name && m.IsLearner }) {
		return errors.Errorf("the other controllers do not expect %s as a new member", config.Name)
	}
	var cluster []string
	for _, m := range members {
		cluster = append(cluster, m.Name+"="+m.PeerURLs[0])
	}
	c.ClusterState, c.InitialCluster = embed.ClusterStateFlagExisting, strings.Join(cluster, ",")
	return storedir.Readmit(config.Dir)
}

// fetchMembers returns the membership as the first of config.Join to answer knows it.
func fetchMembers(ctx context.Context, config Config, c *embed.Config) ([]membership.Member, error) {
	tlsConfig, err := c.PeerTLSInfo.ClientConfig()
	if err != nil {
		return nil, errors.Trace(err)
	}
	client := &http.Client{Timeout: changeTimeout, Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	fetch := func(address string) (members []membership.Member, _ error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/members", nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&members)
		return members, err
	}
	var failures []error
	for _, address := range config.Join {
		members, err := fetch(address)
		if err == nil {
			return members, nil
		}
		failures = append(failures, err)
	}
	return nil, stderrors.Join(failures...)
}
