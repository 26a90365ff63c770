package state

import "github.com/juju/errors"

// ErrRehearsed is how a rehearsal's write says that it would have succeeded.
const ErrRehearsed = errors.ConstError("the change was only rehearsed")

// Rehearsal returns a handle whose writes make every check, as though the model
// had the given charm, and commit nothing. ch may be zero.
func (m *ModelState) Rehearsal(ch Charm) *ModelState {
	return &ModelState{st: m.st, uuid: m.uuid, rehearsed: &ch}
}

func (t modelTxn) rehearse(ch Charm, fn func(modelTxn) error) error {
	if ch.URL != "" {
		t.tx.Put(t.keys.charm(ch.URL), ch)
	}
	if err := fn(t); err != nil {
		return err
	}
	return ErrRehearsed
}

// DefaultBase is the base of a machine that nothing else gives one.
func (v ModelView) DefaultBase() (string, error) { return v.chooseBase("", nil) }
