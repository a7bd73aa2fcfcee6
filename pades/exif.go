package pades

import (
	"bytes"
	"encoding/binary"
	"image"
)

// exifOrientation returns how a camera stored a JPEG, from 1 (upright) to 8.
func exifOrientation(jpeg []byte) int {
	const startOfScan, orientationTag = 0xDA, 0x0112
	for rest := jpeg[2:]; len(rest) > 4 && rest[0] == 0xFF && rest[1] != startOfScan; {
		end := min(len(rest), 2+max(2, int(binary.BigEndian.Uint16(rest[2:]))))
		tiff, isExif := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00"))
		if rest = rest[end:]; !isExif || len(tiff) < 8 {
			continue
		}
		var order binary.ByteOrder = binary.BigEndian
		if tiff[0] == 'I' {
			order = binary.LittleEndian
		}
		directory := tiff[min(uint32(len(tiff)-2), order.Uint32(tiff[4:])):]
		for count, entries := order.Uint16(directory), directory[2:]; count > 0 && len(entries) >= 12; count, entries = count-1, entries[12:] {
			if value := int(order.Uint16(entries[8:])); order.Uint16(entries) == orientationTag && value >= 1 && value <= 8 {
				return value
			}
		}
	}
	return 1
}

// upright undoes an EXIF orientation.
func upright(stored *image.NRGBA, orientation int) *image.NRGBA {
	if orientation == 1 {
		return stored
	}
	width, height := stored.Rect.Dx(), stored.Rect.Dy()
	shown := image.NewNRGBA(stored.Rect)
	if orientation >= 5 {
		shown = image.NewNRGBA(image.Rect(0, 0, height, width))
	}
	for y := range height {
		for x := range width {
			right, down := width-1-x, height-1-y
			to := [...]image.Point{2: {right, y}, 3: {right, down}, 4: {x, down}, 5: {y, x}, 6: {down, x}, 7: {down, right}, 8: {y, right}}[orientation]
			shown.SetNRGBA(to.X, to.Y, stored.NRGBAAt(x, y))
		}
	}
	return shown
}
