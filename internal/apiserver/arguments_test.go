package apiserver_test

import (
	"cmp"
	"context"
	"encoding"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// argumentsSuite gives every method arguments made from its own Go type.
type argumentsSuite struct{ serverSuite }

var _ = gc.Suite(&argumentsSuite{})

// filled returns a JSON value of type t whose objects have every key and whose
// lists have one item, down to a depth. Below that, and at each scalar, is leaf.
func filled(t reflect.Type, depth int, leaf func(reflect.Type) any) any {
	if t.Kind() == reflect.Pointer {
		return filled(t.Elem(), depth, leaf)
	}
	decoder := reflect.PointerTo(t)
	if depth == 0 || decoder.Implements(reflect.TypeFor[json.Unmarshaler]()) || decoder.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	switch t.Kind() {
	case reflect.Slice:
		return []any{filled(t.Elem(), depth-1, leaf)}
	case reflect.Map:
		if t.Key().Kind() != reflect.String {
			return nil
		}
		return map[string]any{"name": filled(t.Elem(), depth-1, leaf)}
	case reflect.Struct:
		object := map[string]any{"no-such-key": []any{nil}}
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && key == "" {
				inner, _ := filled(field.Type, depth, leaf).(map[string]any)
				maps.Copy(object, inner)
			} else {
				object[cmp.Or(key, field.Name)] = filled(field.Type, depth-1, leaf)
			}
		}
		return object
	}
	return leaf(t)
}

const maxDepth = 7

// callers has one of each kind, strongest first.
func (s *argumentsSuite) callers(c *gc.C) []*api.Conn {
	s.Deploy(c, charmtest.New("web"), 1)
	// Nothing listens there, and no call may reach the real Charmhub.
	err := s.Admin(c, statetest.ModelUUID).SetModelConfig(s.ctx, map[string]any{"charmhub-url": "https://127.0.0.1:1"})
	c.Assert(err, jc.ErrorIsNil)
	return []*api.Conn{
		s.Admin(c, statetest.ModelUUID), s.Admin(c, ""), s.Agent(c, names.NewUnitTag("web/0")), s.Agent(c, names.NewMachineTag("0")),
		s.Open(c, s.ControllerAgentInfo(statetest.ModelUUID)), s.Open(c, s.ControllerAgentInfo("")),
	}
}

// admitted returns the first connection that may call the method.
func (s *argumentsSuite) admitted(c *gc.C, conns []*api.Conn, method facade.MethodInfo) *api.Conn {
	i := slices.IndexFunc(conns, func(conn *api.Conn) bool {
		return params.ErrCode(conn.Call(s.ctx, method.Facade, method.Versions[0], method.Name, "probe", nil)) == params.CodeBadRequest
	})
	c.Assert(i, gc.Not(gc.Equals), -1, gc.Commentf("nobody may call %s.%s", method.Facade, method.Name))
	return conns[i]
}

// try gives up on a call that waits, since some do so for ever. A panic in
// one is still found in the server's log.
func (s *argumentsSuite) try(c *gc.C, conn *api.Conn, method facade.MethodInfo, args any) string {
	patience := 5 * time.Second
	if regexp.MustCompile(`Watch|Wait|Await|Next`).MatchString(method.Name) || method.Facade == "Engines" {
		patience = 20 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	data, err := json.Marshal(args)
	c.Assert(err, jc.ErrorIsNil)
	var response json.RawMessage
	_ = conn.Call(ctx, method.Facade, method.Versions[0], method.Name, json.RawMessage(data), &response)
	return string(response)
}

// endsLast puts off the methods after which others would find nothing to act on.
func endsLast() []facade.MethodInfo {
	ends := regexp.MustCompile(`^(EnsureDead|MarkDead|Remove|DestroyController)$`)
	var first, last []facade.MethodInfo
	for _, method := range allMethods() {
		if ends.MatchString(method.Name) {
			last = append(last, method)
		} else {
			first = append(first, method)
		}
	}
	return append(first, last...)
}

func (s *argumentsSuite) TestNoMethodPanicsOnNulls(c *gc.C) {
	conns := s.callers(c)
	// libjuju crashes on these.
	nulls := regexp.MustCompile(`"(error|results)":null`)
	for _, method := range endsLast() {
		conn := s.admitted(c, conns, method)
		shapes := []any{nil, map[string]any{}}
		for depth := 1; depth <= maxDepth; depth++ {
			if shape := filled(method.Args, depth, func(reflect.Type) any { return nil }); !reflect.DeepEqual(shape, shapes[len(shapes)-1]) {
				shapes = append(shapes, shape)
			}
		}
		for _, args := range shapes {
			response := s.try(c, conn, method, args)
			if conn.AuthTag() == admin && nulls.MatchString(response) {
				c.Errorf("%s.%s(%v) gave %s", method.Facade, method.Name, args, response)
			}
		}
		c.Assert(conn.Err(), jc.ErrorIsNil, gc.Commentf("%s.%s", method.Facade, method.Name))
	}
	s.Stop(c)
	c.Check(c.GetTestLog(), gc.Not(jc.Contains), "panic in")
}

// nameKeys matches every key that has its text in the audit log. None may ever hold a secret.
const nameKeys = `(.*-)?tags?|(user)?name|user|(application|machine|unit)s?|(existing-)?label|access|action|channel|charm-url|endpoints|options|receiver|uri`

func (s *argumentsSuite) TestTheAuditLogShowsOnlyNames(c *gc.C) {
	const canary = "hunter2"
	conns := s.callers(c)
	for _, method := range endsLast() {
		if conn := s.admitted(c, conns, method); conn.AuthTag() == admin {
			s.try(c, conn, method, filled(method.Args, maxDepth, func(t reflect.Type) any {
				if t.Kind() == reflect.String || t.Kind() == reflect.Interface {
					// It is no valid name, so nothing is made.
					return canary + " !"
				}
				return nil
			}))
		}
	}
	_, err := conns[0].CreateSecret(s.ctx, params.UpsertSecretArg{Label: new("pin"), Content: params.SecretContentParams{Data: map[string][]byte{"name": []byte(canary)}}})
	c.Log(err)
	s.Stop(c)
	data, err := os.ReadFile(s.AuditPath)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(string(data), jc.Contains, `"label":"pin"`)
	shown := regexp.MustCompile(`"([^"]+)":\[?"`+canary).FindAllStringSubmatch(string(data), -1)
	c.Check(shown, gc.HasLen, strings.Count(string(data), canary))
	for _, match := range shown {
		c.Check(match[1], gc.Matches, nameKeys, gc.Commentf("can this key hold a secret?"))
	}
}
