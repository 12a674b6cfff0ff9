package formats

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/adjoindb/adjoin/internal/columns"
)

const (
	// pageRows is how many rows share a header and column widths.
	pageRows  = 1000
	columnGap = "  "
	narrowest = 6
)

// tableWriter aligns rows for people. It shortens text, never numbers, to fit its width.
type tableWriter struct {
	out     *bufio.Writer
	schema  *arrow.Schema
	width   int
	page    [][]string
	started bool
}

func (w *tableWriter) Write(batch arrow.RecordBatch) error {
	for row := range int(batch.NumRows()) {
		cells := make([]string, batch.NumCols())
		for i, column := range batch.Columns() {
			if cells[i] = "NULL"; column.IsValid(row) {
				cells[i] = cellText(column, row)
			}
		}
		if w.page = append(w.page, cells); len(w.page) == pageRows {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *tableWriter) Close() error {
	if w.started && len(w.page) == 0 {
		return nil
	}
	return w.flush()
}

func (w *tableWriter) numeric(column int) bool { return isNumber(w.schema.Field(column).Type.ID()) }

func (w *tableWriter) flush() error {
	lines := slices.Insert(w.page, 0, columns.Names(w.schema))
	widths := make([]int, w.schema.NumFields())
	for _, cells := range lines {
		for i := range cells {
			cells[i] = Harmless(cells[i])
			widths[i] = max(widths[i], runewidth.StringWidth(cells[i]))
		}
	}
	w.fit(widths)
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	for _, cells := range slices.Insert(lines, 1, rule) {
		for i, cell := range cells {
			if w.numeric(i) {
				cells[i] = runewidth.FillLeft(cell, widths[i])
			} else {
				cells[i] = runewidth.FillRight(runewidth.Truncate(cell, widths[i], "…"), widths[i])
			}
		}
		_, _ = w.out.WriteString(strings.TrimRight(strings.Join(cells, columnGap), " ") + "\n") // Flush reports failures
	}
	w.page, w.started = nil, true
	return w.out.Flush()
}

// fit narrows the widest text columns until a line fits.
func (w *tableWriter) fit(widths []int) {
	total := -len(columnGap)
	for i := range widths {
		if w.width > 0 && !w.numeric(i) {
			widths[i] = min(widths[i], w.width)
		}
		total += widths[i] + len(columnGap)
	}
	for ; w.width > 0 && total > w.width; total-- {
		widest, most := -1, narrowest
		for i, width := range widths {
			if width > most && !w.numeric(i) {
				widest, most = i, width
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

// Harmless spells out the characters of text that would move a terminal's cursor or reorder its line.
func Harmless(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
