// A connection to tests/sdr_bench.py on 127.0.0.1, which decides all that a test device does.
#pragma once
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <complex>
#include <cstring>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// UHD's bindings keep Python's lock during a call, and the bench may be a thread of the same Python.
extern "C" {
int PyGILState_Check() __attribute__((weak));
void *PyEval_SaveThread() __attribute__((weak));
void PyEval_RestoreThread(void *) __attribute__((weak));
}

struct WithoutPython {
    void *state = PyGILState_Check && PyGILState_Check() ? PyEval_SaveThread() : nullptr;
    ~WithoutPython() { if (state) PyEval_RestoreThread(state); }
};

enum Outcome { SAMPLES, TIMED_OUT, OVERFLOWED, LATE };
struct Received { long long outcome, count, has_time, time_ns; };

class Link {
public:
    explicit Link(const std::string &port) {
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_port = htons(std::stoi(port));
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        int on = 1;
        fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        connect(fd, reinterpret_cast<sockaddr *>(&address), sizeof address);  // a failure shows in the first call
    }
    Link(const Link &) = delete;
    ~Link() { close(fd); }

    // Sends a line of words with tabs between them. The reply is a length, negative for an error, and that many bytes.
    template <class... Words> std::string call(const Words &...words) const {
        std::ostringstream line;
        line.precision(17);
        ((line << words << '\t'), ...);
        const std::string request = line.str() + "\n";
        WithoutPython released;
        std::lock_guard<std::mutex> lock(mutex);
        send(fd, request.data(), request.size(), MSG_NOSIGNAL);
        int32_t length;
        fill(&length, sizeof length);
        std::string reply(std::abs(length), '\0');
        fill(reply.data(), reply.size());
        if (length < 0) throw std::runtime_error(reply);
        return reply;
    }
    template <class... Words> double number(const Words &...words) const { return std::stod(call(words...)); }
    template <class... Words> std::vector<std::string> list(const Words &...words) const {
        std::vector<std::string> items;
        std::istringstream text(call(words...));
        for (std::string item; std::getline(text, item, '\t');) items.push_back(item);
        return items;
    }
    template <class Buffers>
    Received read(const std::string &stream, const Buffers &buffers, size_t count, double timeout_s) const {
        const std::string reply = call("read", stream, count, timeout_s);
        Received got;
        std::memcpy(&got, reply.data(), sizeof got);
        const size_t bytes = got.count * sizeof(std::complex<float>);
        for (size_t row = 0; sizeof got + row * bytes < reply.size(); row++)
            std::memcpy(buffers[row], reply.data() + sizeof got + row * bytes, bytes);
        return got;
    }

private:
    void fill(void *to, size_t size) const {
        for (ssize_t got; size; size -= got, to = static_cast<char *>(to) + got)
            if ((got = recv(fd, to, size, 0)) <= 0) throw std::runtime_error("the device does not answer");
    }
    int fd;
    mutable std::mutex mutex;
};

inline std::string joined(const std::vector<size_t> &numbers) {
    std::string text;
    for (size_t each : numbers) text += std::to_string(each) + " ";
    return text;
}
