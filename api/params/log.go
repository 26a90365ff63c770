package params

import (
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

// LogMessage is one record of the debug-log stream.
type LogMessage struct {
	// Entity is the tag of the agent that logged it.
	Entity    string    `json:"tag"`
	Timestamp time.Time `json:"ts"`
	Severity  string    `json:"sev"`
	Module    string    `json:"mod"`
	Location  string    `json:"loc"`
	Message   string    `json:"msg"`
	Labels    []string  `json:"lab"`
}

// LogFilter selects records for debug-log. The zero value follows all new ones.
type LogFilter struct {
	// Replay starts from the oldest record kept.
	Replay bool
	// Backlog starts that many matching records before the end.
	Backlog int
	// NoTail ends the stream at the last record instead of waiting for more.
	NoTail bool
	// MaxLines ends the stream after that many records; zero for no limit.
	MaxLines int
	// Level is the mildest severity to include.
	Level loggo.Level
	// StartTime leaves out older records.
	StartTime time.Time
	// Entities are tags, in which * matches anything.
	IncludeEntity, ExcludeEntity []string
	// A module includes the modules below it.
	IncludeModule, ExcludeModule []string
	IncludeLabel, ExcludeLabel   []string
}

func (f *LogFilter) flags() map[string]*bool {
	return map[string]*bool{"replay": &f.Replay, "noTail": &f.NoTail}
}

func (f *LogFilter) counts() map[string]*int {
	return map[string]*int{"backlog": &f.Backlog, "maxLines": &f.MaxLines}
}

func (f *LogFilter) lists() map[string]*[]string {
	return map[string]*[]string{
		"includeEntity": &f.IncludeEntity, "excludeEntity": &f.ExcludeEntity,
		"includeModule": &f.IncludeModule, "excludeModule": &f.ExcludeModule,
		"includeLabel": &f.IncludeLabel, "excludeLabel": &f.ExcludeLabel,
	}
}

// Query returns the filter as the query of /model/UUID/log.
func (f LogFilter) Query() url.Values {
	query := url.Values{}
	for key, flag := range f.flags() {
		if *flag {
			query.Set(key, "true")
		}
	}
	for key, count := range f.counts() {
		if *count != 0 {
			query.Set(key, strconv.Itoa(*count))
		}
	}
	for key, list := range f.lists() {
		if len(*list) > 0 {
			query[key] = *list
		}
	}
	if f.Level != loggo.UNSPECIFIED {
		query.Set("level", f.Level.String())
	}
	if !f.StartTime.IsZero() {
		query.Set("startTime", f.StartTime.Format(time.RFC3339Nano))
	}
	return query
}

// ParseLogFilter is the inverse of LogFilter.Query.
func ParseLogFilter(query url.Values) (LogFilter, error) {
	invalid := func(key, want string) (LogFilter, error) {
		return LogFilter{}, errors.NewBadRequest(nil, fmt.Sprintf("cannot use %q for %s: want %s", query.Get(key), key, want))
	}
	var f LogFilter
	var err error
	for key, flag := range f.flags() {
		if text := query.Get(key); text != "" {
			if *flag, err = strconv.ParseBool(text); err != nil {
				return invalid(key, "true or false")
			}
		}
	}
	for key, count := range f.counts() {
		if text := query.Get(key); text != "" {
			if *count, err = strconv.Atoi(text); err != nil || *count < 0 {
				return invalid(key, "a number, zero or more")
			}
		}
	}
	for key, list := range f.lists() {
		*list = query[key]
	}
	if text := query.Get("level"); text != "" {
		var ok bool
		if f.Level, ok = loggo.ParseLevel(text); !ok {
			return invalid("level", "TRACE, DEBUG, INFO, WARNING or ERROR")
		}
	}
	if text := query.Get("startTime"); text != "" {
		if f.StartTime, err = time.Parse(time.RFC3339Nano, text); err != nil {
			return invalid("startTime", "a time in RFC 3339 form")
		}
	}
	return f, nil
}
