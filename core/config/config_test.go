package config_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func model(c *gc.C, values map[string]any) config.Model {
	m, err := config.New(values)
	c.Assert(err, jc.ErrorIsNil)
	return m
}

func (suite) TestZeroHasDefaults(c *gc.C) {
	var m config.Model
	c.Check(m.AllowUnconfined(), jc.IsFalse)
	c.Check(m.AutomaticallyRetryHooks(), jc.IsTrue)
	c.Check(m.DefaultBase(), gc.Equals, "")
	c.Check(m.LoggingConfig(), gc.Equals, "<root>=INFO")
	c.Check(m.UpdateStatusHookInterval(), gc.Equals, 5*time.Minute)
	c.Check(m.Explicit(), gc.HasLen, 0)
	c.Check(model(c, m.All()).All(), jc.DeepEquals, m.All())
}

func (suite) TestTextAndJSONGiveTheSameValue(c *gc.C) {
	for _, value := range []any{true, "true", "True", "yes", " on ", 1} {
		c.Check(model(c, map[string]any{"allow-unconfined": value}).Explicit(), jc.DeepEquals, map[string]any{"allow-unconfined": true})
	}
}

func (suite) TestUnknownKeysSurviveStorage(c *gc.C) {
	const stored = `{"big":9007199254740993,"list":[1,{"a":"1.10"}],"update-status-hook-interval":"10s"}`
	var m config.Model
	c.Assert(json.Unmarshal([]byte(stored), &m), jc.ErrorIsNil)
	data, err := json.Marshal(model(c, m.Explicit()))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(data), gc.Equals, stored)
	c.Check(m.UpdateStatusHookInterval(), gc.Equals, 10*time.Second)
	c.Check(config.Known("big"), jc.IsFalse)
}

func (suite) TestStoredValueOfTheWrongTypeReadsAsDefault(c *gc.C) {
	var m config.Model
	c.Assert(json.Unmarshal([]byte(`{"automatically-retry-hooks":"x","update-status-hook-interval":"x"}`), &m), jc.ErrorIsNil)
	c.Check(m.AutomaticallyRetryHooks(), jc.IsTrue)
	c.Check(m.UpdateStatusHookInterval(), gc.Equals, 5*time.Minute)
}

func (suite) TestApplyAndInheritCopy(c *gc.C) {
	before := model(c, map[string]any{"a": "1", "b": "2", "c": "3"})
	after, err := before.Apply(map[string]any{"a": nil, "d": "4"}, []string{"b"})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(after.Explicit(), jc.DeepEquals, map[string]any{"c": "3", "d": "4"})
	c.Check(after.Inherit(model(c, map[string]any{"c": "x", "e": "5"})).Explicit(), jc.DeepEquals, map[string]any{"c": "3", "d": "4", "e": "5"})
	c.Check(before.Explicit(), jc.DeepEquals, map[string]any{"a": "1", "b": "2", "c": "3"})
}

func (suite) TestRefusals(c *gc.C) {
	for _, t := range []struct {
		key   string
		value any
		err   string
	}{
		{"allow-unconfined", "maybe", `cannot set "allow-unconfined": want true or false, got "maybe"`},
		{"update-status-hook-interval", 300, `.*want a duration from 1s to 60m.*`},
		{"update-status-hook-interval", "2h", `.*want a duration from 1s to 60m.*`},
		{"logging-config", "<root>=LOUD", `.*"LOUD".*`},
		{"default-base", "jammy", `.*want a base such as ubuntu@24.04.*`},
		{"http-proxy", "a\nb", `.*want one line of text.*`},
		{"no-proxy", []string{"a"}, `.*want a single value.*`},
		{"uuid", "x", `cannot set "uuid": it describes the model.*`},
		{"two words", "x", `.*a key is one word.*`},
		{"big", strings.Repeat("x", 1<<20), `.*the limit of 1 MiB`},
	} {
		_, err := config.New(map[string]any{t.key: t.value})
		c.Check(err, gc.ErrorMatches, t.err)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
}

func (suite) TestHookEnvironment(c *gc.C) {
	const loopback = "127.0.0.1,localhost,::1"
	want := map[string]string{
		"JUJU_CHARM_HTTP_PROXY": "http://a", "JUJU_CHARM_HTTPS_PROXY": "", "JUJU_CHARM_FTP_PROXY": "", "JUJU_CHARM_NO_PROXY": loopback,
	}
	values := map[string]any{"juju-http-proxy": "http://a"}
	c.Check(model(c, values).HookEnvironment(), jc.DeepEquals, want)

	values["https-proxy"] = "http://b"
	want["https_proxy"], want["HTTPS_PROXY"], want["no_proxy"], want["NO_PROXY"] = "http://b", "http://b", loopback, loopback
	c.Check(model(c, values).HookEnvironment(), jc.DeepEquals, want)
}
