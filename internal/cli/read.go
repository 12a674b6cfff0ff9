package cli

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/adjoindb/adjoin"
)

// readFlags says how to read one SOURCE.
type readFlags struct {
	options adjoin.ReadOptions
	with    string
}

// registerReadFlags adds the flags to each command that takes a SOURCE, and their twins to each that takes queries.
func (a *app) registerReadFlags(root *cobra.Command) {
	for _, command := range root.Commands() {
		flags := command.Flags()
		if strings.Contains(command.Use, "SOURCE") || strings.Contains(command.Use, "RIGHT") {
			a.read.register(flags)
		}
		if flags.Lookup("left-on") == nil {
			continue
		}
		twins := pflag.NewFlagSet("", pflag.ContinueOnError)
		a.leftRead.register(twins)
		twins.VisitAll(func(twin *pflag.Flag) {
			if twin.Name, twin.Hidden = "left-"+twin.Name, twin.Name != "with"; !twin.Hidden {
				twin.Usage = "attach this `SOURCE` to the queries; so too --left-input-format, --left-arrays, --left-delimiter, " +
					"--left-header, --left-decimal, --left-encoding, --left-vector-columns and --left-text-columns"
			}
			flags.AddFlag(twin)
		})
	}
}

func (f *readFlags) register(flags *pflag.FlagSet) {
	o := &f.options
	flags.SortFlags = false
	flags.Func("with", "attach the columns of this `SOURCE` to the rows, in order", func(text string) error {
		if text == "" || f.with != "" {
			return usage("it takes one SOURCE")
		}
		f.with = text
		return nil
	})
	flags.StringVar(&o.Format, "input-format", "", "`format` of files that do not tell it, such as u8bin or lines")
	flags.StringSliceVar(&o.Arrays, "arrays", nil, "`names` of the arrays to read from an .npz (default: all)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "`character` between the fields of text, or tab or space (default: detected)")
	flags.StringVar(&o.Header, "header", "", "yes, no, or the number of the `line` that names the columns (default: detected)")
	flags.StringVar(&o.Decimal, "decimal", "", "decimal `mark` of text, . or , (default: detected)")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the text's encoding, such as windows-1252")
	flags.StringSliceVar(&o.VectorColumns, "vector-columns", nil, "`columns` of text that form the vector: names, first:last, emb_* or none")
	flags.StringSliceVar(&o.TextColumns, "text-columns", nil, "`columns` to keep as text, whatever they look like")
}

func (f readFlags) given() bool { return !reflect.ValueOf(f).IsZero() }

// source returns the rows that SOURCE arguments name. The flags for text apply to the attached file too.
func (f readFlags) source(ctx context.Context, paths ...string) adjoin.Source {
	if f.with != "" {
		attached := f.options
		attached.Format, attached.Arrays, attached.VectorColumns = "", nil, nil
		f.options.With = readFlags{options: attached}.source(ctx, f.with)
	}
	if slices.Equal(paths, []string{"-"}) {
		return f.options.Reader("standard input", pipeInput(ctx, os.Stdin))
	}
	if info, err := os.Stat(paths[0]); len(paths) == 1 && err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		if pipe, err := os.Open(paths[0]); err == nil {
			return f.options.Reader(paths[0], pipeInput(ctx, pipe))
		}
	}
	return f.options.Paths(paths...)
}
