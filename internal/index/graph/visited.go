package graph

import (
	"math"
	"math/bits"
)

// visited is a set of positions, whose memory follows its size and not the index's.
type visited struct {
	// slots has each position plus one, at its hash or soon after. Its length is a power of two.
	slots []uint32
	count int
	shift uint8
}

const (
	fewestSlots = 512
	// slotsPerPosition keeps collisions rare.
	slotsPerPosition = 4
)

func (v *visited) reset() { v.resize(fewestSlots) }

// resize empties the set.
func (v *visited) resize(slots int) {
	v.slots = append(v.slots[:0], make([]uint32, slots)...)
	v.count = 0
	v.shift = uint8(32 - bits.TrailingZeros(uint(slots)))
}

func (v *visited) hash(position uint32) uint32 {
	const golden = 0x9e3779b1
	return position * golden >> (v.shift & 31)
}

// find returns the slot that has a position, or the empty one where it belongs.
func (v *visited) find(position uint32) *uint32 {
	for at := v.hash(position); ; at++ {
		slot := &v.slots[at&uint32(len(v.slots)-1)]
		if *slot == 0 || *slot == position+1 {
			return slot
		}
	}
}

// oneIfLikelyNew returns 0 only for a position that the set has. It looks at one slot, so that it needs no branch.
func (v *visited) oneIfLikelyNew(position uint32) uint {
	differing := v.slots[v.hash(position)] ^ (position + 1)
	return uint((uint64(differing) + math.MaxUint32) >> 32)
}

// add reports whether the position is new.
func (v *visited) add(position uint32) bool {
	slot := v.find(position)
	if *slot != 0 {
		return false
	}
	*slot = position + 1
	v.count++
	if v.count*slotsPerPosition > len(v.slots) {
		v.grow()
	}
	return true
}

// grow puts the old slots beyond the new ones, so that the memory is kept for later walks.
func (v *visited) grow() {
	old := len(v.slots)
	all := append(v.slots, make([]uint32, 4*old)...)
	copy(all[4*old:], all[:old])
	v.slots = all
	v.resize(4 * old)
	for _, slot := range all[4*old:] {
		if slot != 0 {
			v.add(slot - 1)
		}
	}
}
