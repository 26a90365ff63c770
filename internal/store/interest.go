package store

import "strings"

// watcher waits for a change to anything that it read. The mirror's lock guards it.
type watcher struct {
	interests []interest
	enlisted  bool
	// Either subscription is woken, or follower is told that the key in subject is due.
	subscription *Subscription
	follower     *Follower
	subject      string
}

// interest is one read of one watcher. Those with the same index are chained,
// which costs a fleet far less memory than a set for each key.
type interest struct {
	read
	watcher        *watcher
	previous, next *interest
}

// enlist has w watch reads, in place of any others. The caller holds the lock.
func (m *mirror) enlist(w *watcher, reads readSet) {
	if w.enlisted && w.watches(reads) {
		return
	}
	m.delist(w)
	m.waiting++
	w.enlisted, w.interests = true, make([]interest, 0, len(reads))
	for r := range reads {
		first := m.watchers[r.index()]
		if first != nil && first.key == r.key {
			// One copy of the key will do.
			r.key = first.key
		}
		w.interests = append(w.interests, interest{read: r, watcher: w, previous: first})
		if i := &w.interests[len(w.interests)-1]; first == nil {
			m.watchers[r.index()] = i
		} else if i.next, first.next = first.next, i; i.next != nil {
			i.next.previous = i
		}
	}
}

// delist takes w out of the index, if it is in. The caller holds the lock.
func (m *mirror) delist(w *watcher) {
	if !w.enlisted {
		return
	}
	for n := range w.interests {
		i := &w.interests[n]
		if i.next != nil {
			i.next.previous = i.previous
		}
		switch {
		case i.previous != nil:
			i.previous.next = i.next
		case i.next != nil:
			m.watchers[i.index()] = i.next
		default:
			delete(m.watchers, i.index())
		}
	}
	m.waiting--
	w.enlisted, w.interests = false, nil
}

func (m *mirror) unsubscribe(w *watcher) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.delist(w)
}

func (w *watcher) watches(reads readSet) bool {
	if len(w.interests) != len(reads) {
		return false
	}
	for n := range w.interests {
		if _, ok := reads[w.interests[n].read]; !ok {
			return false
		}
	}
	return true
}

// concernedSince reports whether any change in the chain of logs concerns w.
func (w *watcher) concernedSince(log *changeLog) bool {
	for ; log.next != nil; log = log.next {
		if log.reloaded {
			return true
		}
		for _, c := range log.changes {
			for n := range w.interests {
				if w.interests[n].affectedBy(c) {
					return true
				}
			}
		}
	}
	return false
}

func (m *mirror) watcherCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.waiting
}

// wake signals the watchers that log concerns. The caller holds the lock.
func (m *mirror) wake(log changeLog) {
	m.eachConcerned(log, func(w *watcher, c change) {
		if w.follower != nil {
			w.follower.notice(w, c)
		} else {
			w.subscription.outdate()
		}
	})
}

// eachConcerned pairs watchers with the changes that concern them. A reload is the zero change.
func (m *mirror) eachConcerned(log changeLog, tell func(*watcher, change)) {
	if log.reloaded {
		for _, first := range m.watchers {
			for i := first; i != nil; i = i.next {
				tell(i.watcher, change{})
			}
		}
	}
	for _, c := range log.changes {
		// The key itself, then each directory above it.
		for index := c.key; index != ""; index = directory(index[:len(index)-1]) {
			for i := m.watchers[index]; i != nil; i = i.next {
				if i.affectedBy(c) {
					tell(i.watcher, c)
				}
			}
		}
	}
}

// directory returns key up to and including its last slash.
func directory(key string) string { return key[:strings.LastIndexByte(key, '/')+1] }
