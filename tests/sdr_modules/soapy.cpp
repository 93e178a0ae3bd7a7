// A SoapySDR module that stands in for the lime, bladerf and sdrplay drivers. An address needs the bench's port=.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.h>
#include <SoapySDR/Registry.hpp>

#include "link.hpp"

using namespace SoapySDR;
using std::string;
using Names = std::vector<string>;

struct BenchDevice : Device {
    Link link;
    explicit BenchDevice(const Kwargs &args) : link(args.at("port")) { link.call("open", KwargsToString(args)); }

    string get(const char *key, size_t c = 0) const { return link.call("get", key, c); }
    double number(const char *key, size_t c) const { return link.number("get", key, c); }
    Names list(const char *key) const { return link.list("offers", key); }
    RangeList ranges(const char *key) const {
        RangeList found;
        const Names ends = list(key);
        for (size_t i = 0; i < ends.size(); i += 2) found.emplace_back(std::stod(ends[i]), std::stod(ends[i + 1]));
        return found;
    }

    string getHardwareKey() const override { return link.call("model"); }
    Kwargs getHardwareInfo() const override { return KwargsFromString(link.call("info")); }
    size_t getNumChannels(int) const override { return link.number("channels"); }
    Names listClockSources() const override { return list("clocks"); }
    void setClockSource(const string &name) override { link.call("set", "clock", 0, name); }
    string getClockSource() const override { return get("clock"); }
    Names listAntennas(int, size_t) const override { return list("antennas"); }
    void setAntenna(int, size_t c, const string &name) override { link.call("set", "antenna", c, name); }
    string getAntenna(int, size_t c) const override { return get("antenna", c); }
    bool hasGainMode(int, size_t) const override { return link.call("offers", "agc") == "True"; }
    void setGainMode(int, size_t c, bool on) override { link.call("set", "agc", c, on); }
    Range getGainRange(int, size_t) const override { return ranges("gains").at(0); }
    void setGain(int, size_t c, double value) override { link.call("set", "gain", c, value); }
    double getGain(int, size_t c) const override { return number("gain", c); }
    RangeList getFrequencyRange(int, size_t) const override { return ranges("frequencies"); }
    void setFrequency(int, size_t c, double value, const Kwargs &) override { link.call("set", "frequency", c, value); }
    double getFrequency(int, size_t c) const override { return number("frequency", c); }
    void setSampleRate(int, size_t c, double value) override { link.call("set", "rate", c, value); }
    double getSampleRate(int, size_t c) const override { return number("rate", c); }
    RangeList getBandwidthRange(int, size_t) const override { return ranges("bandwidths"); }
    void setBandwidth(int, size_t c, double value) override { link.call("set", "bandwidth", c, value); }
    double getBandwidth(int, size_t c) const override { return number("bandwidth", c); }
    Names listSensors(int, size_t) const override { return list("sensors"); }
    string readSensor(int, size_t c, const string &name) const override { return get(name.c_str(), c); }

    static string &name(Stream *stream) { return *reinterpret_cast<string *>(stream); }
    Stream *setupStream(int direction, const string &format, const std::vector<size_t> &cs, const Kwargs &args) override {
        if (direction != SOAPY_SDR_RX or format != SOAPY_SDR_CF32) throw std::runtime_error("it only receives CF32");
        return reinterpret_cast<Stream *>(new string(link.call("stream", joined(cs), KwargsToString(args))));
    }
    int activateStream(Stream *stream, int flags, long long, size_t count) override {
        if (flags or count) return SOAPY_SDR_NOT_SUPPORTED;
        link.call("start", name(stream));
        return 0;
    }
    int deactivateStream(Stream *stream, int, long long) override { return link.call("stop", name(stream)), 0; }
    void closeStream(Stream *stream) override {
        const string closed = name(stream);
        delete &name(stream);
        link.call("end", closed);
    }
    int readStream(Stream *stream, void *const *buffers, size_t count, int &flags, long long &ns, long us) override {
        try {
            const Received got = link.read(name(stream), buffers, count, us / 1e6);
            flags = got.has_time ? SOAPY_SDR_HAS_TIME : 0, ns = got.time_ns;
            return got.outcome == SAMPLES ? got.count : got.outcome == TIMED_OUT ? SOAPY_SDR_TIMEOUT : SOAPY_SDR_OVERFLOW;
        } catch (const std::runtime_error &) {
            return SOAPY_SDR_STREAM_ERROR;
        }
    }
};

static KwargsList find(const Kwargs &args) {
    const string serial = Link(args.at("port")).call("find", args.at("serial"));
    if (serial.empty()) return {};
    return {{{"serial", serial}, {"port", args.at("port")}}};
}
// Stands for every other installed driver, and tells the bench if its search is ever run.
static KwargsList search(const Kwargs &args) { return Link(args.at("port")).call("searched"), KwargsList(); }
static Device *make(const Kwargs &args) { return new BenchDevice(args); }

static Registry lime("lime", find, make, SOAPY_SDR_ABI_VERSION), bladerf("bladerf", find, make, SOAPY_SDR_ABI_VERSION),
    sdrplay("sdrplay", find, make, SOAPY_SDR_ABI_VERSION), other("other", search, make, SOAPY_SDR_ABI_VERSION);
