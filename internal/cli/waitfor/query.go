// Package waitfor is the query language of "grigri wait-for", and the picture of
// a model that queries are put to.
//
// Compile finds every mistake, in names and types as well as syntax, so a query
// that compiles cannot fail while it waits.
package waitfor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const (
	maxLength  = 16 << 10
	maxNesting = 100
	// maxLoops keeps the work of one evaluation to a small power of the model's size.
	maxLoops = 4
)

// Query is a goal for one kind of entity.
type Query struct {
	// Warnings are of comparisons with a value that the field never has.
	Warnings []string

	kind Kind
	goal expression
}

// expression is a part of a query, checked and ready to evaluate.
type expression struct {
	shape
	eval func(*evaluation) any
	// literal is set for text in quotes.
	literal *string
}

func constant(t valueType, value any) expression {
	return expression{shape: shape{is: t}, eval: func(*evaluation) any { return value }}
}

func condition(holds func(*evaluation) bool) expression {
	return expression{shape: shape{is: truth}, eval: func(e *evaluation) any { return holds(e) }}
}

// holds takes zero, and whatever is empty, as false.
func (x expression) holds(e *evaluation) bool {
	switch value := x.eval(e).(type) {
	case bool:
		return value
	case float64:
		return value != 0
	case string:
		return value != ""
	case []entity:
		return len(value) > 0
	default:
		return value != nil
	}
}

// variable is the parameter of a forEach.
type variable struct {
	name string
	kind Kind
}

// parser keeps its first error, and from then on is at the end of the query.
type parser struct {
	Query
	text      string
	tokens    []token
	variables []variable
	nesting   int
	err       error
}

// Compile reads a query about an entity of the given kind.
func Compile(kind Kind, text string) (*Query, error) {
	if len(text) > maxLength {
		return nil, errors.Errorf("cannot use the query: it is longer than %d bytes", maxLength)
	}
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	p := &parser{Query: Query{kind: kind}, text: text, tokens: tokens}
	p.goal = p.either()
	for p.accept(";") && p.peek().kind != endToken {
		p.goal = both(p.goal, p.either())
	}
	if next := p.peek(); next.kind != endToken {
		p.fail(next, "want an operator such as == or &&, not %s", next)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Query, nil
}

func (p *parser) fail(at token, format string, args ...any) expression {
	if p.err == nil {
		p.err = mistake(p.text, at, format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return constant(truth, false)
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	next := p.peek()
	if next.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *parser) accept(symbols ...string) bool {
	return slices.Contains(symbols, p.peek().text) && p.take().kind == symbolToken
}

func (p *parser) expect(symbol string) {
	if next := p.peek(); !p.accept(symbol) {
		p.fail(next, "want `%s`, not %s", symbol, next)
	}
}

func both(a, b expression) expression {
	return condition(func(e *evaluation) bool { return a.holds(e) && b.holds(e) })
}

func (p *parser) either() expression {
	x := p.all()
	for p.accept("||") {
		a, b := x, p.all()
		x = condition(func(e *evaluation) bool { return a.holds(e) || b.holds(e) })
	}
	return x
}

func (p *parser) all() expression {
	x := p.comparison()
	for p.accept("&&") {
		x = both(x, p.comparison())
	}
	return x
}

func (p *parser) comparison() expression {
	a, operator := p.operand(), p.peek()
	if !p.accept("==", "!=", "<", "<=", ">", ">=") {
		return a
	}
	b := p.operand()
	ordering := strings.ContainsAny(operator.text, "<>")
	switch {
	case a.is > setting || b.is > setting || a.is != b.is && a.is != setting && b.is != setting:
		return p.fail(operator, "cannot compare %s with %s", a.shape, b.shape)
	case ordering && (a.is == truth || b.is == truth):
		return p.fail(operator, "true and false have no order")
	}
	p.warnOfStrangeValue(a, b)
	p.warnOfStrangeValue(b, a)
	return condition(func(e *evaluation) bool {
		order, comparable := compare(a.eval(e), b.eval(e))
		switch {
		case operator.text == "!=":
			return !comparable || order != 0
		case !comparable:
			return false
		}
		return strings.Contains(operator.text, []string{"<", "=", ">"}[order+1])
	})
}

// compare takes a setting as text unless both sides are numbers. One that is not set compares with nothing.
func compare(a, b any) (order int, comparable bool) {
	if x, ok := a.(float64); ok {
		if y, ok := b.(float64); ok {
			return cmp.Compare(x, y), true
		}
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)), a != nil && b != nil
}

func (p *parser) warnOfStrangeValue(field, value expression) {
	if field.values != "" && value.literal != nil && !slices.Contains(strings.Fields(field.values), *value.literal) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%q is compared with a field that is only ever one of %s", *value.literal, strings.ReplaceAll(field.values, " ", ", ")))
	}
}

func (p *parser) operand() expression {
	if p.nesting++; p.nesting > maxNesting {
		return p.fail(p.peek(), "it is nested more than %d deep", maxNesting)
	}
	defer func() { p.nesting-- }()
	if p.accept("!") {
		x := p.operand()
		return condition(func(e *evaluation) bool { return !x.holds(e) })
	}
	x := p.primary()
	for {
		switch at := p.peek(); {
		case p.accept("."):
			x = p.field(x, p.take())
		case p.accept("["):
			x = p.lookUp(x, at)
		default:
			return x
		}
	}
}

func (p *parser) primary() expression {
	switch t := p.take(); {
	case t.text == "(":
		x := p.either()
		p.expect(")")
		return x
	case t.kind == numberToken:
		value, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			return p.fail(t, "the number is too large")
		}
		return constant(number, value)
	case t.kind == textToken:
		value := escaped.ReplaceAllString(t.text[1:len(t.text)-1], "$1")
		x := constant(text, value)
		x.literal = &value
		return x
	case t.kind != nameToken:
		return p.fail(t, "want a field, a value or a function, not %s", t)
	case t.text == "true" || t.text == "false":
		return constant(truth, t.text == "true")
	case p.accept("("):
		x := p.call(t)
		p.expect(")")
		return x
	default:
		return p.name(t)
	}
}

// name is a parameter of an enclosing forEach, or else a field of the subject.
func (p *parser) name(t token) expression {
	for i, v := range slices.Backward(p.variables) {
		if v.name == t.text {
			return expression{shape: shape{is: one, of: v.kind}, eval: func(e *evaluation) any { return e.variables[i] }}
		}
	}
	return p.field(expression{shape: shape{is: one, of: p.kind}, eval: func(e *evaluation) any { return e.subject }}, t)
}

func (p *parser) field(owner expression, name token) expression {
	if owner.is != one {
		return p.fail(name, "%s has no fields", owner.shape)
	}
	known := fields(owner.of)
	f, ok := known[name.text]
	if !ok {
		return p.fail(name, "%s has no field %s. Text needs quotes, and the fields are %s", owner.shape, name, strings.Join(terminal.SortedKeys(known), ", "))
	}
	return expression{shape: f.shape, eval: func(e *evaluation) any {
		subject := owner.eval(e).(entity)
		value := f.get(e.model, subject)
		e.note(subject, name.text, value)
		return value
	}}
}

func (p *parser) lookUp(in expression, at token) expression {
	key := p.either()
	p.expect("]")
	if in.is != settings || key.is != text {
		return p.fail(at, `only config can be indexed, as in config["logging-config"]`)
	}
	return expression{shape: shape{is: setting}, eval: func(e *evaluation) any {
		name := key.eval(e).(string)
		value := in.eval(e).(map[string]any)[name]
		e.note(e.subject, "config."+name, value)
		return value
	}}
}
