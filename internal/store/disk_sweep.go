package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const (
	// diskPage is the unit in which files take up space.
	diskPage = 4 << 10
	// diskTally is a file that grows by a byte for each page written since the last sweep. Appending is atomic, so it
	// adds up the writes of all processes, however brief, and none has to list the folder when it starts.
	diskTally = "tally"
)

var blockName = regexp.MustCompile(`^[0-9a-f]{40}-[0-9]+\.block$`)

func diskPages(bytes int64) int64 { return (bytes + diskPage - 1) / diskPage }

// headroom is the number of pages that a sweep leaves free, and so that may be written before the next.
func (c *diskCache) headroom() int64 { return c.limit / diskPage / 16 }

// charge records pages that have been written, and sweeps if the headroom is used up or the tally is unusable.
func (c *diskCache) charge(pages int64) {
	if pages == 0 {
		return
	}
	path := filepath.Join(c.folder, diskTally)
	roomy := func() bool {
		info, err := os.Lstat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() < c.headroom()
	}
	tallied := roomy() && c.tally(pages)
	if tallied && roomy() {
		return
	}
	c.sweeping.Lock()
	defer c.sweeping.Unlock()
	if tallied && roomy() {
		return // a sweep that began meanwhile saw these pages
	}
	// The tally restarts before the listing, so that a block is in one or the other.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		_ = os.Remove(path)
	} else if file, err := c.open(diskTally, os.O_TRUNC); err == nil {
		_ = file.Close()
	}
	c.sweep()
}

func (c *diskCache) tally(pages int64) bool {
	file, err := c.open(diskTally, os.O_APPEND)
	if err != nil {
		return false
	}
	_, err = file.Write(make([]byte, pages))
	return file.Close() == nil && err == nil
}

// sweep keeps the most recently used blocks that fit beside the headroom, and removes the other blocks.
func (c *diskCache) sweep() {
	entries, _ := os.ReadDir(c.folder)
	var blocks []fs.FileInfo
	for _, entry := range entries {
		if entry.Type().IsRegular() && blockName.MatchString(entry.Name()) {
			if info, err := entry.Info(); err == nil {
				blocks = append(blocks, info)
			}
		}
	}
	slices.SortFunc(blocks, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := c.limit/diskPage - c.headroom() - diskPages(c.headroom()) // the last is the tally's own
	for _, block := range blocks {
		if room -= diskPages(block.Size()); room < 0 {
			_ = os.Remove(filepath.Join(c.folder, block.Name()))
		}
	}
}
