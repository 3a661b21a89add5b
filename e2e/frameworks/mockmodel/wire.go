package mockmodel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
)

type object = map[string]any

// with returns a copy of an object in which some fields are set.
func with(base, fields object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, fields)
	return merged
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only maps, slices, strings and numbers come here.
	}
	return string(text)
}

// sendData writes a server-sent event that has no name.
func sendData(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
}

// sendEvent writes a server-sent event whose data repeats its name as its type.
func sendEvent(w http.ResponseWriter, name string, fields object) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encode(with(fields, object{"type": name})))
}

// sendFrame writes a message of an AWS event stream: two lengths, a checksum, headers, the payload and a checksum.
func sendFrame(w http.ResponseWriter, name string, fields object) {
	const stringValue, framing = 7, 16
	var headers []byte
	for _, header := range [][2]string{{":event-type", name}, {":content-type", "application/json"}, {":message-type", "event"}} {
		headers = append(append(headers, byte(len(header[0]))), header[0]...)
		headers = binary.BigEndian.AppendUint16(append(headers, stringValue), uint16(len(header[1])))
		headers = append(headers, header[1]...)
	}
	payload := encode(fields)
	frame := binary.BigEndian.AppendUint32(nil, uint32(framing+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(append(frame, headers...), payload...)
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	_, _ = w.Write(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
}
