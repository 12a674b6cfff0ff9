package textual

// Options settles what a file leaves ambiguous. The zero value finds everything from the content.
// Messages name each field by its flag. Read checks the values.
type Options struct {
	// Delimiter (--delimiter) is one ASCII character, or "tab" or "space".
	Delimiter string
	// Header (--header) is "yes", "no", or the number of the line that names the columns.
	Header string
	// Decimal (--decimal) is "." or ",". The other one may then group thousands.
	Decimal string
	// Encoding (--encoding) is a name such as "windows-1252", for files without a byte-order mark.
	Encoding string
	// VectorColumns (--vector-columns) are the columns that form one vector: names, ranges such as
	// "first:last" and patterns such as "emb_*". The single word "none" keeps all columns apart.
	VectorColumns []string
	// TextColumns (--text-columns) are kept as text, whatever they look like.
	TextColumns []string
}
