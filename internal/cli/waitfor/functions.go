package waitfor

import (
	"fmt"
	"strings"
)

// call reads a function's arguments.
func (p *parser) call(function token) expression {
	switch function.text {
	case "forEach":
		return p.forEach()
	case "len":
		return p.length()
	case "startsWith":
		return p.affix(strings.HasPrefix)
	case "endsWith":
		return p.affix(strings.HasSuffix)
	case "print":
		x := p.either()
		return expression{shape: x.shape, eval: func(e *evaluation) any {
			value := x.eval(e)
			e.Printed = append(e.Printed, fmt.Sprint(value))
			return value
		}}
	}
	return p.fail(function, "there is no function %s: want forEach, len, startsWith, endsWith or print", function)
}

// forEach is false for an empty list, or a wait for every unit would end before there was one.
func (p *parser) forEach() expression {
	at, over := p.peek(), p.either()
	if over.is != list {
		return p.fail(at, "forEach needs a list such as units, not %s", over.shape)
	}
	p.expect(",")
	parameter := p.take()
	if parameter.kind != nameToken || !p.accept("=>") {
		return p.fail(parameter, `want a name and a condition, as in unit => unit.life=="alive"`)
	}
	slot := len(p.variables)
	if slot == maxLoops {
		return p.fail(at, "forEach is nested more than %d deep", maxLoops)
	}
	p.variables = append(p.variables, variable{parameter.text, over.of})
	body := p.either()
	p.variables = p.variables[:slot]
	return condition(func(e *evaluation) bool {
		members := over.eval(e).([]entity)
		all := len(members) > 0
		for _, member := range members {
			e.variables[slot] = member
			// The rest are still looked at, for the summary.
			all = body.holds(e) && all
		}
		return all
	})
}

func (p *parser) length() expression {
	at, x := p.peek(), p.either()
	if x.is != list && x.is != text && x.is != settings {
		return p.fail(at, "len needs a list or text, not %s", x.shape)
	}
	return expression{shape: shape{is: number}, eval: func(e *evaluation) any {
		switch value := x.eval(e).(type) {
		case []entity:
			return float64(len(value))
		case map[string]any:
			return float64(len(value))
		default:
			return float64(len(value.(string)))
		}
	}}
}

func (p *parser) affix(has func(s, affix string) bool) expression {
	argument := func() expression {
		at, x := p.peek(), p.either()
		if x.is != text && x.is != setting {
			return p.fail(at, "want text, not %s", x.shape)
		}
		return x
	}
	whole := argument()
	p.expect(",")
	part := argument()
	return condition(func(e *evaluation) bool {
		s, isText := whole.eval(e).(string)
		affix, alsoText := part.eval(e).(string)
		return isText && alsoText && has(s, affix)
	})
}
