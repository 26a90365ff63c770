package store

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// attemptTimeout is short because a request that was sent to a lost leader is never answered.
	attemptTimeout = 2 * time.Second
	attemptPause   = 50 * time.Millisecond
	// callTimeout bounds all attempts at one request, for when there is a leader but no progress.
	callTimeout = time.Minute
)

func startEtcd(ctx context.Context, config Config) (*embed.Etcd, error) {
	c, err := etcdConfig(config)
	if err != nil {
		return nil, errors.Trace(err)
	}
	if err := chooseStart(ctx, config, c); err != nil {
		return nil, errors.Trace(err)
	}
	member, err := embed.StartEtcd(c)
	return member, errors.Trace(err)
}

func etcdConfig(config Config) (*embed.Config, error) {
	peerTLS, err := writePeerTLS(config)
	if err != nil {
		return nil, errors.Trace(err)
	}
	c := embed.NewConfig()
	c.Name, c.Dir = config.Name, config.Dir
	c.ListenPeerUrls, c.PeerTLSInfo = nil, peerTLS
	c.AdvertisePeerUrls = []url.URL{peerURL(cmp.Or(config.Advertise, config.PeerAddress))}
	c.MaxLearners = maxLearners
	c.ListenClientUrls, c.AdvertiseClientUrls = nil, nil
	c.InitialCluster = c.InitialClusterFromName(c.Name)
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(etcdLogger(config.Logger))
	// Beside its writes, a request carries assertions, deletion markers and a receipt.
	c.MaxTxnOps = 2*MaxWrites + 2
	c.MaxRequestBytes = maxBytes + 8<<20
	// At etcd's own quota even deletions stop, so ours must be met first.
	c.QuotaBackendBytes = 2*config.Quota + int64(c.MaxRequestBytes)
	// etcd keeps this many recent requests in memory.
	c.SnapshotCount, c.SnapshotCatchUpEntries = 2000, 1000
	c.MaxWalFiles, c.MaxSnapFiles = 2, 2
	if config.Ephemeral {
		c.UnsafeNoFsync = true
		c.TickMs, c.ElectionMs = 10, 50
	}
	return c, nil
}

// etcdLogger passes on etcd's complaints. All but the fatal ones are for
// debugging only: etcd makes several on every healthy start and stop.
func etcdLogger(logger loggo.Logger) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "msg", SkipLineEnding: true, EncodeDuration: zapcore.StringDurationEncoder})
	core := func(as loggo.Level, from, to zapcore.Level) zapcore.Core {
		return zapcore.NewCore(encoder, zapcore.AddSync(logWriter{logger, as}), zap.LevelEnablerFunc(func(level zapcore.Level) bool {
			return from <= level && level <= to && logger.IsLevelEnabled(as)
		}))
	}
	return zap.New(zapcore.NewTee(
		core(loggo.DEBUG, zapcore.WarnLevel, zapcore.ErrorLevel),
		core(loggo.CRITICAL, zapcore.DPanicLevel, zapcore.FatalLevel),
	))
}

type logWriter struct {
	logger loggo.Logger
	level  loggo.Level
}

func (w logWriter) Write(line []byte) (int, error) {
	w.logger.Logf(w.level, "etcd: %s", line)
	return len(line), nil
}

// call sends a request to the cluster until it is answered, ctx ends or quorum
// is lost. The request must be safe to repeat.
func (s *Store) call(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := s.quorum.bind(ctx)
	defer cancel()
	// A slow disk gets longer with each attempt, or it would never finish one.
	for timeout, spent := attemptTimeout, time.Duration(0); ; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		attempt, done := context.WithTimeout(ctx, timeout)
		err := s.use(func() error { return request(attempt) })
		timedOut := attempt.Err() != nil
		done()
		if err == nil || isFinal(err) {
			return err
		}
		if timedOut {
			spent += timeout
			timeout *= 2
		}
		if spent += attemptPause; spent > callTimeout {
			return errors.WithType(errors.Annotatef(err, "the store has not answered for %v", callTimeout), errors.Timeout)
		}
		select {
		case <-ctx.Done():
		case <-s.config.Clock.After(attemptPause):
		}
	}
}

// isFinal reports whether sending the request again would get the same answer.
func isFinal(err error) bool {
	for _, final := range []error{
		ErrClosed, rpctypes.ErrNoSpace, rpctypes.ErrCorrupt, rpctypes.ErrCompacted, rpctypes.ErrLeaseNotFound,
		rpctypes.ErrRequestTooLarge, rpctypes.ErrTooManyOps, rpctypes.ErrDuplicateKey,
	} {
		if errors.Is(err, final) {
			return true
		}
	}
	return false
}
