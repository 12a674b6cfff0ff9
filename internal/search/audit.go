package search

import (
	"context"
	"errors"
	"slices"

	"github.com/adjoindb/adjoin/internal/fault"
	"github.com/adjoindb/adjoin/internal/index"
	"github.com/adjoindb/adjoin/internal/topk"
	"github.com/adjoindb/adjoin/internal/vector"
)

// AuditMode says whether a search tunes and measures its recall on its own queries.
type AuditMode string

// The modes. The empty one is AuditAuto.
const (
	AuditAuto AuditMode = "auto"
	AuditOn   AuditMode = "on"
	AuditOff  AuditMode = "off"
)

// Check refuses an unknown mode.
func (m AuditMode) Check() error {
	switch m {
	case "", AuditAuto, AuditOn, AuditOff:
		return nil
	}
	return fault.New(fault.ErrOption, "unknown audit %q: use auto, on or off", m)
}

const (
	// auditQueries is the size of each of the two samples. With a few dozen, intervals would be far too narrow.
	auditQueries = 600
	// cheapAudit is the nanoseconds that an audit may cost even if the search costs less.
	cheapAudit = 5e9
)

// Sampler returns, in random order, up to so many queries that can match anything, and whether they are all there are.
type Sampler func(ctx context.Context, size int) (sample Batch, whole bool, err error)

// Workload is the queries that a search is about to answer.
type Workload struct {
	// Queries counts them, and is 0 if that is unknown.
	Queries int64
	Sample  Sampler
	// SpentNanoseconds estimates what was already spent on them, to build an index.
	SpentNanoseconds float64
}

// workloadOf is for queries that are all at hand, and of the corpus's length.
func (c *Corpus) workloadOf(vectors [][]float32) Workload {
	sample := func(_ context.Context, size int) (Batch, bool, error) {
		usable := slices.DeleteFunc(slices.Clone(vectors), func(values []float32) bool {
			_, usable := c.Metric.Row(0, values)
			return !usable
		})
		var random vector.Random
		return Batch{Vectors: usable}.Pick(random.Sample(len(usable), size)), len(usable) <= size, nil
	}
	return Workload{Queries: int64(len(vectors)), Sample: sample}
}

// auditor is an audit under way.
type auditor struct {
	s        *Searcher
	workload Workload
	// reference is the rule by which true neighbours are found, at so many nanoseconds a query.
	reference     index.Rule
	referenceCost float64
}

// Audit checks the plan on a sample of the queries and changes its rule if that is off, since an index is calibrated
// for queries like its own rows. It then measures the recall on a second sample, for the statistics.
func (s *Searcher) Audit(ctx context.Context, mode AuditMode, workload Workload) error {
	if !s.Settings.indexed() || mode == AuditOff || s.Options.Replay != nil && mode != AuditOn {
		return nil
	}
	defer Timed(&s.Stats.Seconds.Tune)()
	a := &auditor{s: s, workload: workload}
	a.chooseReference()
	if mode != AuditOn && !a.affordable() {
		s.Env.Notice("recall was not measured, as that would take longer than the join; %s forces it",
			fault.Option("audit").Set(string(AuditOn)))
		return nil
	}

	progress := s.Env.Stage("tune", 2*auditQueries)
	sample, whole, err := workload.Sample(ctx, 2*auditQueries)
	if err != nil {
		return err
	}
	// Queries that fit in the samples are tuned and measured as a whole, which leaves nothing to estimate.
	tuning, measuring := sample, sample
	if !whole {
		n := len(sample.Vectors)
		tuning, measuring = sample.slice(0, n/2), sample.slice(n/2, n)
		if n := len(measuring.Vectors); n < auditQueries {
			s.Env.Notice("recall is measured on only %d queries, as few of those sampled can match anything", n)
		}
	}
	var tallies []tally
	if a.mayRetune() {
		tallies, err = a.retune(ctx, tuning)
		if err != nil || !s.Settings.indexed() {
			return err
		}
	}
	progress(auditQueries)
	if !whole || s.Options.MaxDistance != nil {
		tallies = nil // they are for other queries, or ignore the bound
	}
	return a.measure(ctx, measuring, whole, tallies)
}

// mayRetune reports whether the user left the rule to Adjoin.
func (a *auditor) mayRetune() bool { return !a.s.Options.Knobs.Any() && a.s.Options.Replay == nil }

// chooseReference picks an exact scan or, where that is dear and the index's thorough rule is much cheaper, that rule.
func (a *auditor) chooseReference() {
	s := a.s
	a.referenceCost = s.scanCost(s.TypicalRows())
	if s.Options.IsRange() || 2*auditQueries*a.referenceCost < cheapAudit {
		return
	}
	thorough, exists := s.index.Thorough(s.K)
	if cost := s.price(thorough).Nanoseconds; exists && 2*cost <= a.referenceCost {
		a.reference = thorough
		a.referenceCost = cost
	}
}

// affordable reports whether the audit is cheap, or costs less than the search. A stream of unknown length is taken to
// be long.
func (a *auditor) affordable() bool {
	s, queries := a.s, a.workload.Queries
	if queries == 0 {
		return true
	}
	// On a remote store, an audit must not download many vectors when the search needs under one in so many of them.
	const fewBytes, neededShare = 32 << 20, 8
	price := s.price(s.Settings.Rule)
	manyBytes := s.Domain.Rows*int64(s.index.Info().VectorBytes) > fewBytes
	if s.Snapshot.Remote() && manyBytes && queries < s.Domain.Rows/int64(neededShare*price.Refined) {
		return false
	}
	auditCost := float64(min(queries, 2*auditQueries)) * a.referenceCost
	searchCost := float64(queries)*price.Nanoseconds + a.workload.SpentNanoseconds
	return auditCost <= max(cheapAudit, searchCost)
}

// retune keeps the rule if it meets the target for the sample's k nearest, and no cheaper one is worth looking for.
// Otherwise it finds one that does or, failing that, plans to scan exactly. It returns the sample's tallies if the rule
// stays.
func (a *auditor) retune(ctx context.Context, sample Batch) ([]tally, error) {
	s := a.s
	tallies, truth, err := a.tallyNearest(ctx, sample)
	if err != nil {
		return nil, err
	}
	before, measured := measure(tallies, true)
	met := before.Mean >= s.Settings.Recall
	if !measured || met && !a.overshoots(tallies) {
		return tallies, nil
	}

	var rule index.Rule
	if truth != nil {
		rule, err = a.tuneOneClass(ctx, sample, truth)
	}
	if truth != nil && err == nil && !met && rule.Exact() {
		forAll := index.Rule{MeanProbes: s.Settings.Rule.MeanProbes, Graph: s.Settings.Rule.Graph}
		rule, err = a.tune(ctx, sample, truth, forAll)
	}
	if err != nil {
		return nil, err
	}
	if met && rule.Exact() {
		return tallies, nil
	}
	s.Settings.follow(rule)
	if rule.Exact() {
		s.Env.Notice("these queries reach recall %.3f, and no probing is known to reach %v for them, "+
			"so rows are scanned exactly", before.Mean, s.Settings.Recall)
	}
	return nil, nil
}

// tallyNearest tallies the rule for the k nearest, whatever their distance. It also returns the true ones, unless k is
// too large to tune for.
func (a *auditor) tallyNearest(ctx context.Context, sample Batch) (tallies []tally, truth [][]topk.Hit, err error) {
	const mostTunedK = 1000 // tuning takes memory that grows with k
	current, reference := a.nearestBy(a.s.Settings.Rule), a.nearestBy(a.reference)
	if a.s.K > mostTunedK {
		tallies, err = tallyInParts(ctx, current, reference, sample)
		return tallies, nil, err
	}
	return tallyBatch(ctx, current, reference, sample)
}

// nearestBy returns a trial that finds the k nearest by a rule, whatever their distance.
func (a *auditor) nearestBy(rule index.Rule) *Searcher {
	t := a.s.trial(rule)
	t.Options.K = a.s.K
	t.Options.MaxDistance = nil
	return t
}

// overshoots reports whether the sample is so far above the target, and the search so long, that looking for a cheaper
// rule should pay.
func (a *auditor) overshoots(tallies []tally) bool {
	const leastSaving = 0.1
	s := a.s
	recall, _ := measure(tallies, false)
	saving := leastSaving * float64(a.workload.Queries) * s.price(s.Settings.Rule).Nanoseconds
	return recall.Low > s.Settings.Recall && !s.Options.IsRange() && saving > auditQueries*s.index.TuneCost()
}

// tuneOneClass tunes the rule of the sample's commonest class, and leaves the others their own, so that none is given
// up for the mean. It returns the zero rule unless the whole sample then meets the target.
func (a *auditor) tuneOneClass(ctx context.Context, sample Batch, truth [][]topk.Hit) (index.Rule, error) {
	rule, err := a.tune(ctx, sample, truth, a.s.Settings.Rule)
	if err != nil || rule.Class == 0 {
		return rule, err
	}
	found, err := a.nearestBy(rule).SearchBatch(ctx, sample)
	if err != nil {
		return index.Rule{}, err
	}
	if recall, _ := measure(compare(found, truth, false), true); recall.Mean < a.s.Settings.Recall {
		return index.Rule{}, nil
	}
	return rule, nil
}

// tune returns the cheapest rule that meets the target for those of the sample that use the index, to replace another.
// It returns the zero rule if there is none.
func (a *auditor) tune(ctx context.Context, sample Batch, truth [][]topk.Hit, replaced index.Rule) (index.Rule, error) {
	s := a.s
	p, err := s.prepare(ctx, s.Env, sample, s.wanted(s.K))
	if err != nil {
		return index.Rule{}, err
	}
	defer p.release()
	var examples []index.Example
	for _, q := range p.queries {
		if s.rulePays(q.Scope, s.Settings.Rule, s.K) {
			examples = append(examples, index.Example{Query: q.Query, Neighbors: truth[q.ID]})
		}
	}
	if len(examples) == 0 {
		return index.Rule{}, nil
	}
	return s.index.Tune(ctx, s.Env.Quiet(), examples, index.Pass{K: s.K, Rule: replaced}, s.Settings.Recall)
}

// measure reports the plan's recall on a sample, whose tallies may be known already. A range search that falls short
// gives up its wider rules for exact passes.
func (a *auditor) measure(ctx context.Context, sample Batch, whole bool, tallies []tally) (err error) {
	s := a.s
	if tallies == nil {
		tallies, err = tallyInParts(ctx, s.trial(s.Settings.Rule), s.trial(a.reference), sample)
		if err != nil {
			return err
		}
	}
	recall, measured := measure(tallies, whole)
	if !measured {
		if !whole {
			s.Env.Notice("recall was not measured, as no sampled query has any neighbour")
		}
		return nil
	}
	short := recall.High < s.Settings.Recall
	if short && a.mayRetune() && s.Settings.Wider != [2]index.Rule{} {
		s.Settings.Wider = [2]index.Rule{}
		return a.measure(ctx, sample, whole, nil)
	}
	s.Stats.Recall = &recall
	if short && s.Options.Knobs.Probes == 0 {
		s.Env.Notice("the measured recall, %.3f, falls short of the target, %v; %s finds every row",
			recall.Mean, s.Settings.Recall, fault.Option("exact"))
	}
	return nil
}

// tallyBatch tallies a searcher's answers against a reference's, which it returns too.
func tallyBatch(ctx context.Context, s, reference *Searcher, batch Batch) ([]tally, [][]topk.Hit, error) {
	truth, err := reference.SearchBatch(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	found, err := s.SearchBatch(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	return compare(found, truth, s.estimates()), truth, nil
}

// tallyInParts is tallyBatch in parts whose hits fit in the budget.
func tallyInParts(ctx context.Context, s, reference *Searcher, batch Batch) (tallies []tally, err error) {
	size := s.batchSize(s.Env, s.pass(0))
	for len(tallies) < len(batch.Vectors) {
		part := batch.slice(len(tallies), min(len(tallies)+size, len(batch.Vectors)))
		more, _, err := tallyBatch(ctx, s, reference, part)
		if errors.Is(err, ErrTooManyHits) {
			size = SmallerBatch(len(part.Vectors))
			continue
		}
		if err != nil {
			return nil, err
		}
		tallies = append(tallies, more...)
	}
	return tallies, nil
}
