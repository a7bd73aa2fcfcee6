package pades

import (
	"bytes"
	"image"
	"image/color"
	_ "image/jpeg" // Seal images.
	_ "image/png"
	"slices"
	"sync"

	"golang.org/x/image/draw"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// Image is a seal's picture, ready to embed. Parse it once: it is safe for concurrent use.
type Image struct {
	source []byte
	// mask is nil for an opaque image.
	pixels, mask *pdf.Stream
	// These say which columns and rows have anything to see.
	inkedColumns, inkedRows []bool
}

const (
	maxImageBytes  = 32 << 20
	maxImagePixels = 50_000_000
	// maxImageSide is 1,200 dots an inch for a seal of 42 mm. Larger images are scaled down to it.
	maxImageSide = 2000
)

// ParseImage reads a PNG, with any transparency, or a JPEG.
func ParseImage(data []byte) (*Image, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format != "png" && format != "jpeg" {
		return nil, refuse(InvalidImage, "the seal image is not a readable PNG or JPEG")
	}
	if len(data) > maxImageBytes || int64(config.Width)*int64(config.Height) > maxImagePixels {
		return nil, refuse(InvalidImage, "the seal image is over %d MiB or %d million pixels; scale it down", maxImageBytes>>20, maxImagePixels/1_000_000)
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, refuse(InvalidImage, "the seal image is damaged (%v)", err)
	}
	orientation := 1
	if format == "jpeg" {
		orientation = exifOrientation(data)
	}
	picture := upright(shrunk(decoded), orientation)
	img := encodeImage(picture)
	if img.source = data; !slices.Contains(img.inkedRows, true) {
		return nil, refuse(InvalidImage, "the seal image is blank")
	}
	// A JPEG that needed no change is smaller as it is.
	if orientation == 1 && picture.Rect.Size() == decoded.Bounds().Size() && format == "jpeg" && config.ColorModel == color.YCbCrModel {
		img.pixels.Dict["Filter"], img.pixels.Data = pdf.Name("DCTDecode"), data
	}
	return img, nil
}

// Bytes returns the PNG or JPEG that the image was read from.
func (img *Image) Bytes() []byte { return img.source }

// aspect is height over width.
func (img *Image) aspect() float64 {
	return float64(len(img.inkedRows)) / float64(len(img.inkedColumns))
}

func shrunk(source image.Image) *image.NRGBA {
	bounds := source.Bounds()
	if side := max(bounds.Dx(), bounds.Dy()); side > maxImageSide {
		small := image.NewRGBA(image.Rect(0, 0, max(1, bounds.Dx()*maxImageSide/side), max(1, bounds.Dy()*maxImageSide/side)))
		draw.ApproxBiLinear.Scale(small, small.Rect, source, bounds, draw.Src, nil)
		source, bounds = small, small.Rect
	}
	picture, ok := source.(*image.NRGBA)
	if !ok {
		picture = image.NewNRGBA(bounds)
		draw.Draw(picture, bounds, source, bounds.Min, draw.Src)
	}
	return picture
}

func encodeImage(picture *image.NRGBA) *Image {
	const faintest = 48 * 255 // Paler than this is paper, or noise in a scan.
	width, height := picture.Rect.Dx(), picture.Rect.Dy()
	img := &Image{inkedColumns: make([]bool, width), inkedRows: make([]bool, height)}
	colours, alphas := make([]byte, 3*width*height), make([]byte, width*height)
	// Viewers blend colour from transparent pixels when they scale, so those repeat the last ink.
	var red, green, blue byte = 255, 255, 255
	for y := range height {
		row := picture.Pix[y*picture.Stride:]
		for x := range width {
			pixel, i := (*[4]byte)(row[4*x:]), y*width+x
			alpha := pixel[3]
			if alpha > 0 {
				red, green, blue, alphas[i] = pixel[0], pixel[1], pixel[2], alpha
				if int(255-min(red, green, blue))*int(alpha) > faintest {
					img.inkedColumns[x], img.inkedRows[y] = true, true
				}
			}
			*(*[3]byte)(colours[3*i:]) = [3]byte{red, green, blue}
		}
	}
	stream := func(space pdf.Name, data []byte) *pdf.Stream {
		return pdf.Deflate(pdf.Dict{
			"Type": pdf.Name("XObject"), "Subtype": pdf.Name("Image"), "ColorSpace": space,
			"Width": pdf.Int(width), "Height": pdf.Int(height), "BitsPerComponent": pdf.Int(8),
		}, data)
	}
	var masking sync.WaitGroup
	if !picture.Opaque() {
		masking.Go(func() { img.mask = stream("DeviceGray", alphas) })
	}
	img.pixels = stream("DeviceRGB", colours)
	masking.Wait()
	return img
}
