package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

type writeLog struct {
	bytes.Buffer
	sizes []int
	err   error
}

func (l *writeLog) Write(p []byte) (int, error) {
	if l.sizes = append(l.sizes, len(p)); l.err != nil {
		return 0, l.err
	}
	return l.Buffer.Write(p)
}

func TestPageWriterWritesWholePages(t *testing.T) {
	data := make([]byte, 3*hugePage+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{777, hugePage, len(data)} {
		var log writeLog
		w := pageWriter{out: &log}
		for part := range slices.Chunk(data, size) {
			if n, err := w.Write(part); n != len(part) || err != nil {
				t.Fatal(n, err)
			}
		}
		if err := w.Flush(); err != nil || !bytes.Equal(log.Bytes(), data) || !slices.Equal(log.sizes, []int{hugePage, hugePage, hugePage, 5}) {
			t.Fatalf("parts of %d bytes gave writes of %v: %v", size, log.sizes, err)
		}
	}
}

func TestPageWriterKeepsItsError(t *testing.T) {
	log := writeLog{err: errors.New("disk full")}
	w := pageWriter{out: &log}
	if _, err := w.Write(make([]byte, 2*hugePage)); !errors.Is(err, log.err) || !errors.Is(w.Flush(), log.err) || len(log.sizes) != 1 {
		t.Fatalf("%v after %d writes", err, len(log.sizes))
	}
}
