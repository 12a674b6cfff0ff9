package main

import (
	"bufio"
	"bytes"
	"net"
	"net/http"
	"time"
)

const patience = time.Minute

// connection is one client. It does without http.Client, which has two more goroutines for each.
type connection struct {
	port    int
	conn    net.Conn
	replies *bufio.Reader
	body    bytes.Buffer
}

// exchange sends a request, connecting first if need be. The body is valid until the next call.
func (c *connection) exchange(request []byte) (status int, body []byte, err error) {
	if c.conn == nil {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: c.port})
		if err != nil {
			return 0, nil, err
		}
		c.conn, c.replies = conn, bufio.NewReader(conn)
	}
	keep := false
	defer func() {
		if !keep {
			c.close()
		}
	}()
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return 0, nil, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return 0, nil, err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return 0, nil, err
	}
	defer reply.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(reply.Body); err != nil {
		return 0, nil, err
	}
	keep = !reply.Close
	return reply.StatusCode, c.body.Bytes(), nil
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
