package registration

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

const (
	// MaxMessage bounds a request to /register, and its reply.
	MaxMessage = 64 << 10

	dialTimeout   = 10 * time.Second
	answerTimeout = time.Minute
)

// Redeem spends the token on a password, at the first of its addresses that can show that it has the key.
func (t Token) Redeem(ctx context.Context, password string) (Welcome, error) {
	request := Seal(t.Key, Choice{Password: password})
	request.User = names.NewLocalUserTag(t.User).String()
	body, err := json.Marshal(request)
	if err != nil {
		return Welcome{}, errors.Trace(err)
	}
	var failures []string
	var refusal error
	for _, address := range t.Addresses {
		welcome, err := t.redeemAt(ctx, address, body)
		switch {
		case err == nil:
			return welcome, nil
		case ctx.Err() != nil:
			return Welcome{}, ctx.Err()
		case errors.Is(err, ErrRefused):
			// Another controller may have the address here, so the rest are still tried.
			refusal = err
		}
		failures = append(failures, address+": "+err.Error())
	}
	if refusal != nil {
		return Welcome{}, refusal
	}
	return Welcome{}, errors.Errorf("at %s", strings.Join(failures, "; at "))
}

func (t Token) redeemAt(ctx context.Context, address string, body []byte) (Welcome, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+address+"/register", bytes.NewReader(body))
	if err != nil {
		return Welcome{}, errors.Trace(err)
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout: answerTimeout,
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
			// There is no CA to verify against yet. The seals do that work.
			TLSClientConfig:   &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12},
			DisableKeepAlives: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return Welcome{}, failure.Err
	} else if err != nil {
		return Welcome{}, err
	}
	defer resp.Body.Close()
	var reply struct {
		Sealed
		params.CharmsResponse
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, MaxMessage)).Decode(&reply)
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return Welcome{}, ErrRefused
	case resp.StatusCode != http.StatusOK:
		return Welcome{}, errors.Errorf("the server answered %d %.200q", resp.StatusCode, reply.Error)
	}
	// The request, sent back, would open too, but has no CA.
	if welcome, ok := Open[Welcome](t.Key, reply.Sealed); err == nil && ok && welcome.CACert != "" {
		return welcome, nil
	}
	return Welcome{}, errors.New("the server cannot show that it is the controller")
}
