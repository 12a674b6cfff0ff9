// Command adjoin runs nearest-neighbour searches and joins over Parquet.
package main

import (
	"os"

	"github.com/adjoindb/adjoin/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
