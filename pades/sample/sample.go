// Package sample generates contracts to seal in demonstrations, tests and benchmarks.
package sample

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
)

// The last page has a line for each party, to place seals by.
const (
	PartyA = "Party A (seal):"
	PartyB = "Party B (seal):"
)

// Options describes a contract. Its pages are A4.
type Options struct {
	// Pages is at least 1.
	Pages int
	// Padding is the size in bytes of an unused stream of noise, which stands in for scans.
	Padding int64
}

// Contract returns a contract of some pages.
func Contract(pages int) []byte {
	var out bytes.Buffer
	_ = Write(&out, Options{Pages: pages}) // A buffer takes any write.
	return out.Bytes()
}

// Write writes a contract. The same options give the same bytes.
func Write(to io.Writer, options Options) error {
	const catalog, tree, font, padding, firstPage = 1, 2, 3, 4, 5
	pages := max(1, options.Pages)
	w := &writer{Writer: bufio.NewWriter(to)}
	w.printf("%%PDF-1.7\n%%\xE2\xE3\xCF\xD3\n")
	w.object("<< /Type /Catalog /Pages %d 0 R >>", tree)
	var kids strings.Builder
	for i := range pages {
		fmt.Fprintf(&kids, "%d 0 R ", firstPage+2*i)
	}
	w.object("<< /Type /Pages /Count %d /Kids [%s] >>", pages, kids.String())
	w.object("<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>")
	w.stream(rand.NewChaCha8([32]byte{padding}), options.Padding)
	for i := range pages {
		w.object("<< /Type /Page /Parent %d 0 R /MediaBox [0 0 595.28 841.89] /Resources << /Font << /F %d 0 R >> >> /Contents %d 0 R >>", tree, font, firstPage+2*i+1)
		content := pageContent(i+1, pages)
		w.stream(strings.NewReader(content), int64(len(content)))
	}
	start := w.offset
	w.printf("xref\n0 %d\n0000000000 65535 f \n", len(w.offsets)+1)
	for _, offset := range w.offsets {
		w.printf("%010d 00000 n \n", offset)
	}
	w.printf("trailer\n<< /Size %d /Root %d 0 R >>\nstartxref\n%d\n%%%%EOF\n", len(w.offsets)+1, catalog, start)
	return w.Flush()
}

var clauses = []string{
	"The supplier delivers the goods named in each order within thirty days.",
	"The buyer inspects the goods on arrival, and reports defects within ten days.",
	"Payment is due sixty days after the date of a correct invoice.",
	"Each side keeps the other's prices and drawings confidential.",
	"Either side may end this agreement with ninety days' notice in writing.",
	"This is a generated sample, and binds nobody.",
}

func pageContent(page, pages int) string {
	var content strings.Builder
	text := func(size, x, y int, line string) {
		fmt.Fprintf(&content, "BT /F %d Tf %d %d Td (%s) Tj ET\n", size, x, y, line)
	}
	text(20, 72, 760, "Sample supply agreement")
	for i, clause := range clauses {
		text(11, 72, 710-28*i, fmt.Sprintf("%d.%d  %s", page, i+1, clause))
	}
	if page == pages {
		text(12, 100, 220, PartyA)
		text(12, 360, 220, PartyB)
	}
	text(9, 270, 40, fmt.Sprintf("Page %d of %d", page, pages))
	return content.String()
}

// writer notes where objects start. Its buffer keeps the first error for Flush.
type writer struct {
	*bufio.Writer
	offset  int64
	offsets []int64
}

func (w *writer) printf(format string, arguments ...any) {
	n, _ := fmt.Fprintf(w, format, arguments...)
	w.offset += int64(n)
}

func (w *writer) begin() {
	w.offsets = append(w.offsets, w.offset)
	w.printf("%d 0 obj\n", len(w.offsets))
}

func (w *writer) object(format string, arguments ...any) {
	w.begin()
	w.printf(format+"\nendobj\n", arguments...)
}

func (w *writer) stream(data io.Reader, length int64) {
	w.begin()
	w.printf("<< /Length %d >>\nstream\n", length)
	n, _ := io.CopyN(struct{ io.Writer }{w.Writer}, data, length)
	w.offset += n
	w.printf("\nendstream\nendobj\n")
}
