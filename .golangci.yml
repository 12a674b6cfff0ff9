version: "2"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/adjoindb/adjoin]
linters:
  enable: [depguard, errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [neighbour, neighbours]
    staticcheck:
      dot-import-whitelist: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]
    # Imports point down the list of layers in docs/architecture.md.
    depguard:
      rules:
        front-ends:
          files: ["**/internal/cli/**", "**/cmd/**"]
          deny:
            - &query {pkg: github.com/adjoindb/adjoin/internal/query, desc: not a layer that this one may use}
            - &table {pkg: github.com/adjoindb/adjoin/internal/table, desc: not a layer that this one may use}
            - &ivf {pkg: github.com/adjoindb/adjoin/internal/ivf, desc: not a layer that this one may use}
        server:
          files: ["**/internal/server/**"]
          list-mode: lax
          allow: [github.com/adjoindb/adjoin/internal/formats, github.com/adjoindb/adjoin/internal/columns, github.com/adjoindb/adjoin/internal/fault]
          deny:
            - {pkg: github.com/adjoindb/adjoin/internal, desc: not a layer that this one may use}
        engine:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/server/**"]
          deny:
            - {pkg: github.com/adjoindb/adjoin/internal/server, desc: a higher layer}
            - {pkg: github.com/adjoindb/adjoin$, desc: a higher layer}
            - {pkg: github.com/adjoindb/adjoin/internal/cli, desc: a higher layer}
        table:
          files: ["**/internal/table/**"]
          deny: [*query]
        ivf:
          files: ["**/internal/ivf/**"]
          deny:
            - *query
            - *table
            - &arrow {pkg: github.com/apache/arrow-go, desc: this layer knows only vectors and bytes}
        arrow-layers:
          files: ["**/internal/predicate/**", "**/internal/formats/**", "**/internal/columns/**"]
          deny: [*query, *table, *ivf]
        algorithms:
          files: ["**/internal/quant/**", "**/internal/kmeans/**", "**/internal/topk/**", "**/internal/vector/**"]
          deny:
            - *query
            - *table
            - *ivf
            - *arrow
            - {pkg: github.com/adjoindb/adjoin/internal/store, desc: algorithms do no I/O}
        foundations:
          files: ["**/internal/store/**", "**/internal/simd/**", "**/internal/work/**", "**/internal/fault/**"]
          list-mode: lax
          allow: [github.com/adjoindb/adjoin/internal/fault, github.com/adjoindb/adjoin/internal/work, github.com/adjoindb/adjoin/internal/s3test]
          deny:
            - {pkg: github.com/adjoindb/adjoin/internal, desc: a higher layer}
