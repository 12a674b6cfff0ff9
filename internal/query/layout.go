package query

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/adjoindb/adjoin/internal/columns"
)

// origin says where an output column's values come from.
type origin int

const (
	fromLeft origin = iota
	fromRight
	fromQuery
	fromRowID
	fromRank
	fromDistance
)

var generated = []struct {
	origin origin
	field  arrow.Field
}{
	{fromQuery, arrow.Field{Name: "_query", Type: arrow.PrimitiveTypes.Int64}},
	{fromRowID, arrow.Field{Name: "_rowid", Type: arrow.PrimitiveTypes.Int64}},
	{fromRank, arrow.Field{Name: "_rank", Type: arrow.PrimitiveTypes.Int64}},
	{fromDistance, arrow.Field{Name: "_distance", Type: arrow.PrimitiveTypes.Float32}},
}

type outputColumn struct {
	origin origin
	// Field has the name that the column has at its origin.
	arrow.Field
}

// layout is the columns of a result.
type layout struct {
	columns []outputColumn
	// taken is the columns that users have, which generated ones must not shadow.
	taken []string
}

// generatedColumn returns a generated column under a name that no user's column has.
func (l *layout) generatedColumn(o origin) outputColumn {
	field := generated[o-fromQuery].field
	for field.Nullable = true; slices.Contains(l.taken, field.Name); {
		field.Name = "_" + field.Name
	}
	return outputColumn{o, field}
}

func (l *layout) add(column outputColumn) {
	if !slices.ContainsFunc(l.columns, func(c outputColumn) bool { return c.origin == column.origin && c.Name == column.Name }) {
		l.columns = append(l.columns, column)
	}
}

func (l *layout) addGenerated(origins ...origin) {
	for _, o := range origins {
		l.add(l.generatedColumn(o))
	}
}

// side is one input of a join.
type side struct {
	origin  origin
	name    string
	schema  *arrow.Schema
	vectors []string
}

// choose adds the selected columns of a side, which may include generated ones. Nil selects all but the vectors.
func (l *layout) choose(from side, selected []string) error {
	if selected == nil {
		selected = slices.DeleteFunc(columns.Names(from.schema), func(name string) bool { return slices.Contains(from.vectors, name) })
	}
names:
	for _, name := range selected {
		for _, g := range generated {
			if column := l.generatedColumn(g.origin); column.Name == name {
				l.add(column)
				continue names
			}
		}
		field, err := columns.Find(from.schema, name)
		if err != nil {
			return fmt.Errorf("%s: %w", from.name, err)
		}
		l.add(outputColumn{from.origin, field})
	}
	return nil
}

// names lists the columns that are read from a side.
func (l *layout) names(o origin) (names []string) {
	for _, column := range l.columns {
		if column.origin == o {
			names = append(names, column.Name)
		}
	}
	return names
}

// schema names the result's columns, and gives a notice for each generated one that had to yield.
func (l *layout) schema(notice func(string, ...any)) *arrow.Schema {
	fields, left := make([]arrow.Field, len(l.columns)), l.names(fromLeft)
	used := slices.Concat(left, l.names(fromRight))
	for i, column := range l.columns {
		fields[i] = column.Field
		if column.origin >= fromQuery {
			if usual := generated[column.origin-fromQuery].field.Name; usual != column.Name {
				notice("a column is already named %s, so the generated one is %s", usual, column.Name)
			}
		} else if column.origin == fromRight && slices.Contains(left, column.Name) {
			for slices.Contains(used, fields[i].Name) {
				fields[i].Name = "right_" + fields[i].Name
			}
			used = append(used, fields[i].Name)
		}
	}
	return arrow.NewSchema(fields, nil)
}

func (s *Searcher) rightSide() side {
	return side{fromRight, s.snap.Name, s.snap.Schema, s.snap.Dimensions.Vectors(s.snap.Schema)}
}

// searchLayout is _query, the selected columns, _rowid and _distance.
func (s *Searcher) searchLayout(selected []string) (*layout, error) {
	l := &layout{make([]outputColumn, 0, 3+len(selected)), columns.Names(s.snap.Schema)}
	l.addGenerated(fromQuery)
	err := l.choose(s.rightSide(), selected)
	l.addGenerated(fromRowID, fromDistance)
	return l, err
}

// joinLayout is the left columns, the right columns, _rank and _distance.
func (s *Searcher) joinLayout(left side, leftSelected, selected []string) (*layout, error) {
	l := &layout{taken: slices.Concat(columns.Names(left.schema), columns.Names(s.snap.Schema))}
	if err := l.choose(left, leftSelected); err != nil {
		return nil, err
	}
	err := l.choose(s.rightSide(), selected)
	l.addGenerated(fromRank, fromDistance)
	return l, err
}
