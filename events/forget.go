package events

// ForgetRequest asks that every turn of a session be erased. It is for operators.
type ForgetRequest struct {
	Session string `json:"session"`
}

// ForgetAnswer is sent once the session is in no file of the log.
type ForgetAnswer struct {
	// Turns counts the turns that this request deleted.
	Turns int `json:"turns"`
}
