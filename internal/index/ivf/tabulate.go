package ivf

import "slices"

// tabulate completes a profile with its tables of hits. A table has a row for each rung of probes, and a column for
// each rung of refines. Each neighbour is first counted at the least refine that keeps it, and then each row is summed.
func (v *survey) tabulate(p *profile, o observation) {
	// firstRung has the lowest rung of probes that reaches each partition.
	firstRung := make([]int, v.index.Partitions())
	rows := int32(0)
	for i, partition := range o.partitions {
		rows += v.index.sizes[partition.Position()]
		p.priorities = append(p.priorities, partition.Score())
		p.rows = append(p.rows, rows)
		firstRung[partition.Position()], _ = slices.BinarySearch(v.probes, i+1)
	}
	for j, k := range v.ks {
		v.startTable(p.hits[j], k, o)
	}

	// better counts the candidates so far, by their partition's first rung.
	better := make([]int, len(v.probes))
	missing := len(o.ranks)
	for _, candidate := range o.candidates {
		if missing == 0 {
			break
		}
		from := firstRung[v.index.partitionAt(candidate.Position())]
		if rank, isNeighbor := o.ranks[candidate.Position()]; isNeighbor {
			missing--
			if rank < 0 {
				continue // a copy takes no place among the candidates either
			}
			v.credit(p, o, candidate.Score(), rank, from, better)
		}
		better[from]++
	}

	for _, table := range p.hits {
		for row := range slices.Chunk(table, len(v.refines)) {
			sum := uint16(0)
			for r, hits := range row {
				sum += hits
				row[r] = sum
			}
		}
	}
}

// startTable counts the neighbours that cannot be missed, because they do not exist or are not in the index.
func (v *survey) startTable(table []uint16, k int, o observation) {
	safe := k
	for _, rank := range o.ranks {
		if rank >= 0 && rank < k {
			safe--
		}
	}
	clear(table)
	for rung := range v.probes {
		table[rung*len(v.refines)] = uint16(safe)
	}
}

// credit counts the true neighbour of the given rank and estimate, on each rung of probes from its own.
func (v *survey) credit(p *profile, o observation, score float32, rank, from int, better []int) {
	for j, k := range v.ks {
		if rank >= k {
			continue
		}
		cuts := v.cuts[j]
		margin := v.marginToKeep(p, o, k, score)
		refine := 0
		for refine < len(cuts) && !cuts[refine].keeps(margin) {
			refine++
		}
		// More probes put more candidates ahead of the neighbour, which then needs a larger refine.
		ahead := 0
		for rung, count := range better {
			ahead += count
			for refine < len(cuts) && p.candidates(v.refines[refine]*k) <= ahead {
				refine++
			}
			if refine == len(cuts) {
				break
			}
			if rung >= from {
				p.hits[j][rung*len(v.refines)+refine]++
			}
		}
	}
}
