package search

import (
	"math"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/table"
	"github.com/adjoindb/adjoin/internal/work"
)

// Plan is how a corpus is searched. It depends on the options and the table's version alone.
type Plan struct {
	*Corpus
	Options  Options
	Settings Settings
	// K is how many rows the first pass looks for: the options', but at most the domain's.
	K int
	// PostFilter, unless nil, has the rows that may be returned once they are found.
	PostFilter *table.Domain
}

// widerBy is how many times as many rows each pass of a range search looks for as the last.
const widerBy = 10

// chooseRules plans to use the index if it has a rule that meets the options, and that pays.
func (p *Plan) chooseRules(env work.Env) {
	recall := p.Settings.Recall
	rule, met := p.ruleFor(p.K, recall)
	if !met {
		if recall < 1 && !p.tooFewRows(rule) {
			env.Notice("the index is not known to reach recall %v for k = %d, so rows are scanned exactly", recall, p.K)
		}
		return
	}
	// The nearest rows beyond a least distance are not where an index looks.
	if p.Options.MinDistance != nil || !p.rulePays(p.scope, rule, p.K) {
		return
	}
	p.Settings.follow(rule)
	if !p.Options.IsRange() {
		return
	}
	k := p.K
	for i := range p.Settings.Wider {
		k *= widerBy
		if wider, met := p.ruleFor(k, recall); met {
			p.Settings.Wider[i] = wider
		}
	}
}

// ruleFor is the index's Rule, by the cheaper way where it has two.
func (p *Plan) ruleFor(k int, recall float64) (index.Rule, bool) {
	rule, met := p.index.Rule(k, recall, p.Options.Knobs)
	linked, hasLinks := p.index.(index.Linked)
	if !met || !hasLinks || p.Options.Knobs.Any() || !p.Snapshot.IndexesAtHand() {
		return rule, met
	}
	if ways := linked.Ways(p.scope, rule, k); ways.Walking < ways.Probing {
		return ways.Rule, true
	}
	return rule, true
}

// replayRules plans to use the index as earlier settings say.
func (p *Plan) replayRules() error {
	earlier := p.Options.Replay
	if !earlier.indexed() {
		return nil
	}
	rule, fits := p.index.Replay(earlier.Rule, p.K)
	for _, wider := range earlier.Wider {
		if _, ok := p.index.Replay(wider, p.K); !ok && !wider.Exact() {
			fits = false
		}
	}
	if !fits || p.Options.MinDistance != nil {
		return fault.New(fault.ErrOption, "the settings are for another kind of index or search")
	}
	p.Settings.follow(rule)
	p.Settings.Wider = earlier.Wider
	return nil
}

// price is that of one query of the domain's scope by a rule.
func (p *Plan) price(rule index.Rule) index.Price { return p.index.Price(p.scope, rule, p.K) }

// tooFewRows reports whether the domain has too few rows in the index for that to be of use.
func (p *Plan) tooFewRows(rule index.Rule) bool { return math.IsInf(p.price(rule).Nanoseconds, 1) }

// pass returns the one of a number, from 0. Only a range search has more than one.
//
// Its queries go on to the next while their K nearest were all in range, or they were crowded. So each ends with a pass
// that meets the recall target for more rows than it returns, or with an exact one, which has no limit.
func (p *Plan) pass(number int) index.Pass {
	pass := index.Pass{K: p.K, Rule: p.Settings.Rule}
	if !p.Options.IsRange() {
		return pass
	}
	pass.Bound = p.Options.MaxDistance
	for i := range number {
		pass.K *= widerBy
		pass.Rule = index.Rule{}
		if i < len(p.Settings.Wider) {
			pass.Rule = p.Settings.Wider[i]
		}
	}
	if pass.Rule.Exact() {
		pass.K = math.MaxInt
	}
	return pass
}

// batchShare is the share of the memory budget, as a divisor, that a batch's queries get. Their hits get as much again.
const batchShare = 8

// batchSize returns how many queries of a pass fit in the budget, and finish within moments.
func (p *Plan) batchSize(env work.Env, pass index.Pass) int {
	const (
		// Where a query's scan takes under so many nanoseconds, preparing it is most of the work, and a batch is
		// what stays in the CPU's cache.
		briefScan, briefPerWorker = 4000, 512
		// Otherwise a batch's exact scans take about so long, within these bounds on its size.
		batchNanoseconds, fewest, most = 1e9, 1 << 10, 1 << 14
		// With keys a query scores only its own key's rows, and the batch shares the cost of decoding them all.
		mostByKeys = 1 << 16
	)
	scanned := p.Domain.Rows
	if !pass.Rule.Exact() {
		scanned = min(scanned, p.unindexedRows())
	}
	cost := p.scanCost(scanned)
	size := min(most, int64(max(fewest, batchNanoseconds/(cost+1))))
	switch {
	case pass.Rule.Exact() && cost < briefScan:
		size = int64(briefPerWorker * env.Workers())
	case p.Keys != nil && p.index == nil:
		size = max(size, min(mostByKeys, int64(batchNanoseconds/(p.scanCost(p.TypicalRows())+1))))
	}
	return int(max(1, min(size, work.Memory()/batchShare/p.queryBytes(pass))))
}

// queryBytes returns the memory that one query of a pass takes.
func (p *Plan) queryBytes(pass index.Pass) int64 {
	const ownBytes, valueBytes, hitBytes, candidateBytes = 256, 12, 32, 12
	bytes := int64(ownBytes + valueBytes*p.Dim + hitBytes*min(pass.K, int(p.Domain.Rows)))
	if !pass.Rule.Exact() {
		price := p.index.Price(p.scope, pass.Rule, pass.K)
		bytes += candidateBytes * int64(price.MostCandidates(p.Keys == nil && p.scope.Whole()))
	}
	return bytes
}
