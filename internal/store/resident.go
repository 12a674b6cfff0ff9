package store

import (
	"context"
	"io"
	"os"

	"github.com/adjoindb/adjoin/internal/work"
)

// Resident returns the bytes of all the pieces, which have no gaps between them, and the mapping that holds those.
// They are for many reads at random places.
//
// A mapped object gives its own, unchecked, which the system is asked to read in huge pages. Any other is read whole
// into a scratch file.
func (p *Pieces) Resident(ctx context.Context) ([]byte, *Mapping, error) {
	if p.Count == 0 {
		return nil, nil, nil
	}
	if p.mapping != nil {
		start, end := p.Range(0).Offset, p.Range(p.Count-1).End()
		if start < 0 || end < start || end > p.info.Size {
			return nil, nil, io.ErrUnexpectedEOF
		}
		work.PreferHugePages(p.mapping.Bytes[start&^int64(os.Getpagesize()-1) : end])
		return p.mapping.Bytes[start:end], p.mapping, nil
	}
	spool, err := NewSpool()
	if err != nil {
		return nil, nil, err
	}
	defer spool.Abort()
	err = p.each(ctx, true, func(piece []byte) error {
		_, err := spool.Write(piece)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	copied, err := spool.Map()
	if err != nil {
		return nil, nil, err
	}
	return copied.Bytes, copied, nil
}
