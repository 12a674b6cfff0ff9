package server

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
)

func TestNoticesDoNotCrowdOutFailures(t *testing.T) {
	var log strings.Builder
	w := &warnings{log: slog.New(slog.NewTextHandler(&log, nil))}
	for i := range 100 {
		w.warn("notice", "t", strconv.Itoa(i))
	}
	w.warn("request failed", "t", "damaged")
	w.warn("request failed", "t", "damaged")
	if strings.Count(log.String(), "notice") != 20 || strings.Count(log.String(), "damaged") != 1 {
		t.Error(log.String())
	}
}
