package model

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"golang.org/x/net/http/httpproxy"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

const (
	metricWorkerName = "metric-worker"

	// forwardPause lets batches gather, so that a large model makes few requests.
	forwardPause     = 2 * time.Second
	collectorTimeout = time.Minute
	// dialTimeout is short enough for the engine to count the failures as a run, and so report them.
	dialTimeout = 5 * time.Second
)

// forwardMetrics is the metric-worker: it posts waiting batches to the model's collector,
// and deletes them once that has them. While the collector is away the worker fails,
// so that the engine tries again and reports it. With nothing waiting, it does nothing.
func forwardMetrics(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewMetricForwarder(conn)
	for token := ""; ; {
		now, err := controller.Watch()(ctx, token)
		if err != nil {
			return errors.Trace(err)
		}
		if token = now.Token; !now.Value.Pending {
			continue
		}
		batches, err := controller.Unsent(ctx)
		if err != nil {
			return errors.Annotate(err, "cannot read the metrics to forward")
		}
		// Those that were meant for a collector that has since been unset are dropped.
		if now.Value.URL != "" && len(batches) > 0 {
			if err := postMetrics(ctx, now.Value, batches); err != nil {
				return errors.Annotatef(err, "cannot forward metrics to the model's %s", config.MetricsCollectorURLKey)
			}
		}
		if err := controller.Forget(ctx, batches); err != nil {
			return errors.Trace(err)
		}
		if err := common.Sleep(ctx, clock, forwardPause); err != nil {
			return err
		}
		token = ""
	}
}

func postMetrics(ctx context.Context, to agentapi.Forwarding, batches []agentapi.UnsentBatch) error {
	body, err := json.Marshal(batches)
	if err != nil {
		return errors.Trace(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return errors.Trace(err)
	}
	request.Header.Set("Content-Type", "application/json")
	proxyFor := (&httpproxy.Config{HTTPProxy: to.Proxy.Http, HTTPSProxy: to.Proxy.Https, NoProxy: to.Proxy.NoProxy}).ProxyFunc()
	client := http.Client{
		Timeout: collectorTimeout,
		Transport: &http.Transport{
			Proxy:             func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
			DialContext:       (&net.Dialer{Timeout: dialTimeout}).DialContext,
			DisableKeepAlives: true,
		},
		// A redirect may turn the POST into a GET, whose success would lose the batches.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The address may hold a token, so it stays out of the log.
		return failure.Err
	} else if err != nil {
		return errors.Trace(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return errors.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
