package rpc

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

func sampleFrames() []string {
	return []string{
		`{"request-id":1,"type":"Admin","version":3,"request":"Login","Id":"1","params":{"a":null}}`,
		`{"params":[1,{"request-id":2}],"request-id":3,"type":`,
		`{"request-id":1e99}`,
		`{"request-id":null,"type":null,"version":null,"request":null,"id":null,"params":null}`,
		`null`,
	}
}

func FuzzDecodeRequest(f *testing.F) {
	for _, frame := range sampleFrames() {
		f.Add([]byte(frame))
	}
	f.Fuzz(checkDecoding)
}

// A plain "go test" gives a fuzz target only its samples, so this damages them too.
func TestDamagedFrames(t *testing.T) {
	const pieces = "{}[]\",:\\-.e09 nul\x00\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for _, frame := range sampleFrames() {
		for range 1000 {
			data := []byte(frame)
			for range 1 + random.IntN(3) {
				from := random.IntN(len(data))
				data = slices.Replace(data, from, min(len(data), from+random.IntN(8)), pieces[random.IntN(len(pieces))])
			}
			checkDecoding(t, data)
		}
	}
}

// Whatever arrives is either a whole request or gets a well-formed refusal.
func checkDecoding(t *testing.T, data []byte) {
	req, failure := decodeRequest(data)
	if failure == nil {
		if req.RequestID == 0 || req.Facade == "" || req.Method == "" {
			t.Fatalf("accepted the incomplete request %+v", req)
		}
		return
	}
	var got reply
	if err := json.Unmarshal(encodeReply(req.RequestID, nil, failure), &got); err != nil {
		t.Fatal(err)
	}
	if got.Error == "" || got.RequestID != req.RequestID || string(got.Response) != emptyObject {
		t.Fatalf("refused with the malformed reply %+v", got)
	}
}

// The short cut for replies that begin as this server's do must not change what any reply means.
func TestRepliesInAnyOrderOfFields(t *testing.T) {
	for frame, refused := range map[string]bool{
		`{"request-id":7,"response":{"a":1}}`:              false,
		`{"response":{"a":1},"request-id":7}`:              false,
		`{"request-id":7,"x":1,"response":{"a":1}}`:        false,
		`{"request-id":7,"response":{"a":1},"x":1}`:        false,
		`{"request-id":7,"error":"no","response":{}}`:      true,
		`{"request-id":7,"response":{},"error":"no"}`:      true,
		`{"request-id":7,"response":["odd"],"error":"no"}`: true,
	} {
		got, err := decodeReply([]byte(frame))
		if err != nil || got.RequestID != 7 {
			t.Fatalf("%s: got %+v, %v", frame, got, err)
		}
		var result struct{ A int }
		for _, into := range []any{nil, &result} {
			if refusal, err := got.decode(into); err != nil || (refusal != nil) != refused {
				t.Errorf("%s: got %v, %v", frame, refusal, err)
			}
		}
		if !refused && result.A != 1 {
			t.Errorf("%s: got %+v", frame, result)
		}
	}
}
