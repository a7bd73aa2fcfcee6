package sealing

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The store holds:
//
//	markers/cluster/CLUSTER.json
//	markers/queues/TOKEN.json
//	apps/APP/QUEUE/images/DIGEST
//	apps/APP/QUEUE/documents/HA/HASH/upload-TOKEN.pdf            the bytes as uploaded
//	apps/APP/QUEUE/documents/HA/HASH/REVISION-FENCE-TOKEN.pdf    an increment
//	apps/APP/QUEUE/documents/HA/HASH/REVISION-FENCE-TOKEN.json   a revision's record
//	apps/APP/QUEUE/documents/HA/HASH/quarantine/DATE-NAME
//
// Names are lower-case ASCII, since a shared disk may fold case or normalise Unicode.
const (
	clustersFolder   = "markers/cluster"
	markersFolder    = "markers/queues"
	appsFolder       = "apps"
	quarantineFolder = "quarantine"
	quarantineDate   = "20060102"
)

var (
	unsafeByte     = regexp.MustCompile(`[^a-z0-9-]`)
	uploadPattern  = regexp.MustCompile(`^upload-[a-z2-7]{16}\.pdf`)
	stemPattern    = regexp.MustCompile(`^(\d{4,9})-(\d{1,18})-[a-z2-7]{8}`)
	quarantinedAt  = regexp.MustCompile(`^` + quarantineFolder + `/(\d{8})-([^/]+)$`)
	documentFolder = regexp.MustCompile(`^[0-9a-f]{2}/[0-9a-f]{32}/`)
)

func escape(name string) string {
	return unsafeByte.ReplaceAllStringFunc(name, func(char string) string { return fmt.Sprintf("_%x", char) })
}

func newToken() string { return strings.ToLower(rand.Text()[:16]) }

func (p *space) folder(name string) string {
	return path.Join(appsFolder, escape(p.app), escape(p.queue.Name()), name)
}

func (p *space) imageName(sum string) string { return path.Join(p.folder("images"), escape(sum)) }

// objectName is the full name of one of a document's objects. With no name it is their folder.
func (p *space) objectName(id, name string) string {
	hash := hex.EncodeToString(digest([]byte(id))[:16])
	return path.Join(p.folder("documents"), hash[:2], hash, name)
}

func newUploadName() string { return "upload-" + newToken() + ".pdf" }

// stem is what the names of a revision's increment and record share.
type stem string

func newStem(revision int, fence int64) stem {
	return stem(fmt.Sprintf("%04d-%d-%s", revision, fence, newToken()[:8]))
}

func (s stem) record() string { return string(s) + ".json" }

func (s stem) increment() string { return string(s) + ".pdf" }

func (s stem) numbers() (revision int, fence int64) {
	if parts := stemPattern.FindStringSubmatch(string(s)); parts != nil {
		revision, _ = strconv.Atoi(parts[1])
		fence, _ = strconv.ParseInt(parts[2], 10, 64)
	}
	return revision, fence
}

// object is a name in a document's folder, taken apart.
type object struct {
	// at is where it is in the folder, and name where it is when not in quarantine.
	at, name string
	// stem is empty for an upload, and for a file that the service did not write.
	stem        stem
	quarantined time.Time
}

func parseObject(at string) object {
	found := object{at: at, name: at}
	if parts := quarantinedAt.FindStringSubmatch(at); parts != nil {
		found.quarantined, _ = time.Parse(quarantineDate, parts[1])
		found.name = parts[2]
	}
	found.stem = stem(stemPattern.FindString(found.name))
	return found
}

func (o object) live() bool { return o.at == o.name }

func (o object) isRecord() bool { return o.stem != "" && o.name == o.stem.record() }
