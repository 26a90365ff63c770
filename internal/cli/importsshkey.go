package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/sshkeys"
)

const (
	importTimeout = 30 * time.Second
	maxImportSize = 1 << 20
)

var accountPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]*$`)

func importSSHKeyCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import-ssh-key gh:USER|lp:USER...",
		Short: "Add the SSH keys of GitHub or Launchpad users",
		Long: `Add the SSH keys of GitHub or Launchpad users.

This client fetches the keys, so the controller needs no internet. Each gets the
identity as its comment, by which "grigri remove-ssh-key" removes them all.
GRIGRI_GITHUB_URL and GRIGRI_LAUNCHPAD_URL name other servers.`,
		Example: `  grigri import-ssh-key gh:USER`,
		Args:    positional("ssh key identity+"),
	}
	return inv.onModel(cmd, func(identities []string) (modelAction, error) {
		var keys []sshkeys.Key
		for _, identity := range identities {
			url, err := inv.keysURL(identity)
			if err != nil {
				return nil, err
			}
			inv.doing("Fetching %s", url)
			found, err := fetchSSHKeys(cmd.Context(), url)
			if err != nil {
				return nil, errors.Annotatef(err, "cannot import the keys of %s", identity)
			}
			for _, key := range found {
				keys = sshkeys.Union(keys, sshkeys.Key{Public: key.Public, Comment: identity})
			}
		}
		return inv.addSSHKeys(keys), nil
	})
}

func (inv *invocation) keysURL(identity string) (string, error) {
	server := func(variable, usual string) string {
		return strings.TrimSuffix(cmp.Or(inv.Getenv(variable), usual), "/")
	}
	switch service, account, _ := strings.Cut(identity, ":"); {
	case !accountPattern.MatchString(account):
	case service == "gh":
		return fmt.Sprintf("%s/%s.keys", server("GRIGRI_GITHUB_URL", "https://github.com"), account), nil
	case service == "lp":
		return fmt.Sprintf("%s/~%s/+sshkeys", server("GRIGRI_LAUNCHPAD_URL", "https://launchpad.net"), account), nil
	}
	return "", usageErrorf("%q is not an identity: want gh:USER for GitHub, or lp:USER for Launchpad", identity)
}

func fetchSSHKeys(ctx context.Context, url string) ([]sshkeys.Key, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		Timeout:   importTimeout,
		// Another page is a login form, or the keys of somebody who was not named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.Errorf("%s answers %s\nCheck the user's name.", url, response.Status)
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxImportSize))
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read up to 1 MiB from %s", url)
	}
	keys, err := sshkeys.Parse(string(text))
	if err == nil && len(keys) == 0 {
		return nil, errors.Errorf("%s lists none", url)
	}
	return keys, errors.Annotate(err, url)
}
