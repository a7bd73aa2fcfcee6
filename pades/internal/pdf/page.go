package pdf

import (
	"fmt"
	"iter"
	"slices"
)

// Rect is a rectangle in a page's own coordinates, in which y grows upward.
type Rect struct{ Left, Bottom, Right, Top float64 }

// Width is the extent along x.
func (r Rect) Width() float64 { return r.Right - r.Left }

// Height is the extent along y.
func (r Rect) Height() float64 { return r.Top - r.Bottom }

// Empty reports whether the rectangle has no area.
func (r Rect) Empty() bool { return !(r.Width() > 0 && r.Height() > 0) }

// Array returns the rectangle as PDF writes it.
func (r Rect) Array() Array { return Numbers(r.Left, r.Bottom, r.Right, r.Top) }

// Spanning returns the rectangle with two given opposite corners.
func Spanning(x1, y1, x2, y2 float64) Rect {
	return Rect{min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)}
}

// Rect resolves a rectangle.
func (d *Document) Rect(object Object) Rect {
	corners := d.Array(object)
	if len(corners) < 4 {
		return Rect{}
	}
	return Spanning(d.Float(corners[0]), d.Float(corners[1]), d.Float(corners[2]), d.Float(corners[3]))
}

// Page is a page with what it inherits.
type Page struct {
	Ref  Ref
	Dict Dict
	// Number counts from 1.
	Number int
	// Box is the visible area.
	Box Rect
	// Rotate is 0, 90, 180 or 270 degrees clockwise.
	Rotate int
	// Unit is the size of one unit in points.
	Unit float64
}

// PageCount is the number of pages that the page tree declares.
func (d *Document) PageCount() int {
	return int(max(0, min(d.Int(d.Dict(d.Catalog()["Pages"])["Count"]), int64(len(d.entries)))))
}

// Pages yields every page in order.
func (d *Document) Pages() iter.Seq[Page] { return d.PagesFrom(1) }

// PagesFrom yields the pages from a given one, without reading the branches before it.
func (d *Document) PagesFrom(first int) iter.Seq[Page] {
	return func(yield func(Page) bool) {
		w := pageWalk{doc: d, first: first, yield: yield, seen: map[Ref]bool{}}
		w.visit(d.Catalog()["Pages"], inheritance{}, 0)
	}
}

type inheritance struct{ mediaBox, cropBox, rotate Object }

type pageWalk struct {
	doc           *Document
	first, passed int
	yield         func(Page) bool
	seen          map[Ref]bool
}

func (w *pageWalk) visit(node Object, from inheritance, depth int) bool {
	d := w.doc
	ref, _ := node.(Ref)
	dict := d.Dict(node)
	if dict == nil {
		return d.Err() == nil
	}
	for key, value := range map[Name]*Object{"MediaBox": &from.mediaBox, "CropBox": &from.cropBox, "Rotate": &from.rotate} {
		if dict[key] != nil {
			*value = dict[key]
		}
	}
	if d.isPage(dict) {
		w.passed++
		return w.passed < w.first || w.yield(d.page(ref, dict, w.passed, from))
	}
	kids, shared := dict["Kids"].(Ref)
	if ref.Num > 0 && w.seen[ref] || shared && w.seen[kids] || depth > maxNesting {
		d.fail(fmt.Errorf("%w: its page tree loops", ErrDamaged))
		return false
	}
	w.seen[ref], w.seen[kids] = true, true
	count := int(d.Int(dict["Count"]))
	if depth > 0 && count > 0 && w.passed+count < w.first {
		w.passed += count
		return true
	}
	for _, kid := range w.skipAhead(d.Array(dict["Kids"]), count) {
		if !w.visit(kid, from, depth+1) {
			return false
		}
	}
	return true
}

// skipAhead passes over the kids before the first page wanted, if that is nearer the end of a flat
// list. One kid for each page does not prove the list flat, but the rest being pages settles the count.
func (w *pageWalk) skipAhead(kids Array, count int) Array {
	before := w.first - 1 - w.passed
	if len(kids) != count || before <= count/2 || before >= count ||
		slices.ContainsFunc(kids[before:], func(kid Object) bool { return !w.doc.isPage(w.doc.Dict(kid)) }) {
		return kids
	}
	w.passed += before
	return kids[before:]
}

func (d *Document) isPage(node Dict) bool {
	return node != nil && node["Kids"] == nil && d.Name(node["Type"]) != "Pages"
}

func (d *Document) page(ref Ref, dict Dict, number int, from inheritance) Page {
	page := Page{Ref: ref, Dict: dict, Number: number, Box: d.Rect(from.mediaBox), Unit: d.Float(dict["UserUnit"])}
	if page.Box.Empty() {
		page.Box = Rect{0, 0, 612, 792} // What viewers assume.
	}
	crop, media := d.Rect(from.cropBox), page.Box
	crop = Rect{max(crop.Left, media.Left), max(crop.Bottom, media.Bottom), min(crop.Right, media.Right), min(crop.Top, media.Top)}
	if !crop.Empty() {
		page.Box = crop
	}
	if rotate := int(d.Int(from.rotate)%360+360) % 360; rotate%90 == 0 {
		page.Rotate = rotate
	}
	if page.Unit <= 0 {
		page.Unit = 1
	}
	return page
}
