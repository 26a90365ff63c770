// Package rpc speaks Juju's JSON-RPC over a websocket: one JSON object to a
// message, with calls served concurrently and answered in any order.
//
// It owns framing, cancellation and the bounds on what one connection may
// cost. It knows nothing of logins or facades. Whatever a peer sends, and
// however slowly it reads, only its own connection suffers.
package rpc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/grigri-dev/grigri/api/params"
)

// MaxMessage is the size of the largest request that a controller accepts.
const MaxMessage = 16 << 20

// Request is one call.
type Request struct {
	RequestID uint64 `json:"request-id"`
	Facade    string `json:"type"`
	Version   int    `json:"version"`
	Method    string `json:"request"`
	// ID names the object that the call is about.
	ID     string          `json:"id,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
}

// Cancellation is an ordinary call, whose ID is the request to cancel, so that
// a peer that lacks it merely refuses it.
const (
	cancelFacade = "Request"
	cancelMethod = "Cancel"
)

// reply answers a Request. Response is there even beside an error, since
// python-libjuju crashes without it.
type reply struct {
	RequestID uint64          `json:"request-id"`
	Error     string          `json:"error,omitempty"`
	ErrorCode string          `json:"error-code,omitempty"`
	ErrorInfo map[string]any  `json:"error-info,omitempty"`
	Response  json.RawMessage `json:"response"`
}

const emptyObject = "{}"

func badRequest(format string, args ...any) *params.Error {
	return &params.Error{Code: params.CodeBadRequest, Message: fmt.Sprintf(format, args...)}
}

func tooLarge(limit int64) *params.Error {
	return badRequest("cannot accept the request: it is over the limit of %s for one message", humanize.IBytes(uint64(limit)))
}

// decodeRequest parses a message. Even on failure the result has the request's
// id if one can be made out, so that the error reaches the call that caused it.
func decodeRequest(data []byte) (Request, *params.Error) {
	var req Request
	if err := json.Unmarshal(data, &req); err != nil {
		return Request{RequestID: salvageID(data)}, badRequest("cannot parse the request: %v", err)
	}
	if req.RequestID == 0 || req.Facade == "" || req.Method == "" {
		return req, badRequest(`cannot parse the request: it needs "request-id", "type" and "request"`)
	}
	return req, nil
}

// salvageID finds the request id in the start of a message, or returns zero.
func salvageID(data []byte) uint64 {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return 0
	}
	for {
		key, err := decoder.Token()
		name, isKey := key.(string)
		if err != nil || !isKey {
			return 0
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return 0
		}
		var id uint64
		if strings.EqualFold(name, "request-id") && json.Unmarshal(value, &id) == nil {
			return id
		}
	}
}

// A reply that is no error is these, with the id between them, and then its response and a brace.
const (
	replyStart    = `{"request-id":`
	responseStart = `,"response":`
)

// encodeReply renders a call's outcome. A result that cannot be rendered becomes an error.
func encodeReply(id uint64, result any, failure *params.Error) []byte {
	var data []byte
	var err error
	if failure != nil {
		// Clients tell failure from success by the message.
		data, err = json.Marshal(reply{id, cmp.Or(failure.Message, "unknown error"), failure.Code, failure.Info, json.RawMessage(emptyObject)})
	} else if data, err = encodeResult(result); err == nil {
		// Marshal would scan the response again, and it may be megabytes.
		data = slices.Concat([]byte(replyStart+strconv.FormatUint(id, 10)+responseStart), data, []byte("}"))
	}
	if err != nil {
		return encodeReply(id, nil, &params.Error{Message: "cannot encode the reply: " + err.Error()})
	}
	return data
}

func encodeResult(result any) ([]byte, error) {
	switch result := result.(type) {
	case nil:
		return []byte(emptyObject), nil
	case Encoded:
		return result, nil
	}
	return json.Marshal(result)
}

// answer is a reply as it arrives.
type answer struct {
	reply
	// unparsed is set instead for a reply that begins as a success does. Its
	// caller can then decode it straight into the result, in one pass.
	unparsed []byte
}

func decodeReply(data []byte) (a answer, err error) {
	if rest, ok := bytes.CutPrefix(data, []byte(replyStart)); ok {
		if id, _, ok := bytes.Cut(rest[:min(len(rest), 40)], []byte(responseStart)); ok {
			if a.RequestID, err = strconv.ParseUint(string(id), 10, 64); err == nil {
				a.unparsed = data
				return a, nil
			}
		}
	}
	err = json.Unmarshal(data, &a.reply)
	return a, err
}

// decode fills result, unless that is nil. A refusal is returned as the first error.
func (a answer) decode(result any) (refusal *params.Error, err error) {
	switch {
	case a.unparsed != nil && result != nil:
		err = json.Unmarshal(a.unparsed, &struct {
			*reply
			Response any `json:"response"`
		}{&a.reply, result})
	case a.unparsed != nil:
		err = json.Unmarshal(a.unparsed, &a.reply)
	case a.Error == "" && result != nil && len(a.Response) > 0:
		err = json.Unmarshal(a.Response, result)
	}
	if a.Error != "" {
		return &params.Error{Message: a.Error, Code: a.ErrorCode, Info: a.ErrorInfo}, nil
	}
	return nil, err
}
