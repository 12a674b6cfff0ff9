package server

import (
	"log/slog"
	"sync"
	"time"
)

// warnings logs what many requests may report at once: each text once a minute, and only so many texts
// under each message, so that notices cannot crowd out failures.
type warnings struct {
	log   *slog.Logger
	mu    sync.Mutex
	since time.Time
	seen  map[[3]string]bool
	texts map[string]int
}

func (w *warnings) warn(message, table, detail string) {
	const mostTexts = 20
	key := [3]string{message, table, detail}
	w.mu.Lock()
	if time.Since(w.since) > time.Minute {
		w.since, w.seen, w.texts = time.Now(), map[[3]string]bool{}, map[string]int{}
	}
	fresh := !w.seen[key] && w.texts[message] < mostTexts
	if fresh {
		w.seen[key] = true
		w.texts[message]++
	}
	w.mu.Unlock()
	if fresh {
		w.log.Warn(message, "table", table, "detail", detail)
	}
}
