// A UHD module for type=bench, a type that sends each of UHD's own drivers away before it looks for anything.
// An address needs the bench's port=, and its serial= names a board or a set of them.
#include <uhd/device.hpp>
#include <uhd/exception.hpp>
#include <uhd/property_tree.hpp>
#include <uhd/types/ranges.hpp>
#include <uhd/types/sensors.hpp>
#include <uhd/usrp/mboard_eeprom.hpp>
#include <uhd/usrp/subdev_spec.hpp>
#include <uhd/version.hpp>

#include "link.hpp"

using namespace uhd;
using std::string;

struct Streamer : rx_streamer {
    std::shared_ptr<Link> link;
    const size_t channels;
    const string name;
    Streamer(std::shared_ptr<Link> to, const stream_args_t &args)
        : link(to), channels(args.channels.size()), name(to->call("stream", joined(args.channels), "")) {}

    size_t get_num_channels() const override { return channels; }
    size_t get_max_num_samps() const override { return 2040; }
    void issue_stream_cmd(const stream_cmd_t &command) override {
        if (command.stream_mode == stream_cmd_t::STREAM_MODE_STOP_CONTINUOUS) link->call("stop", name);
        else if (not command.stream_now) link->call("start", name, command.time_spec.to_ticks(1e9));
        else if (channels == 1) link->call("start", name);
        else throw uhd::runtime_error("several channels cannot start together without a time");
    }
    size_t recv(const buffs_type &buffers, size_t count, rx_metadata_t &metadata, double timeout, bool) override {
        const Received got = link->read(name, buffers, count, timeout);
        const rx_metadata_t::error_code_t codes[] = {rx_metadata_t::ERROR_CODE_NONE, rx_metadata_t::ERROR_CODE_TIMEOUT,
            rx_metadata_t::ERROR_CODE_OVERFLOW, rx_metadata_t::ERROR_CODE_LATE_COMMAND};
        metadata.reset();
        metadata.error_code = codes[got.outcome];
        metadata.has_time_spec = got.has_time;
        metadata.time_spec = time_spec_t::from_ticks(got.time_ns, 1e9);
        return got.count;
    }
#if UHD_VERSION >= 4080000
    void post_input_action(const std::shared_ptr<rfnoc::action_info> &, const size_t) override {}
#endif
};

struct BenchDevice : device {
    std::shared_ptr<Link> link;

    explicit BenchDevice(const device_addr_t &args) : link(std::make_shared<Link>(args["port"])) {
        link->call("open", args.to_string());
        _type = USRP;
        _tree = property_tree::make();
        fixed<string>("/name", "Bench");
        for (size_t board = 0; board < link->number("channels") / 2; board++) {
            const fs_path root = fs_path("/mboards") / board;
            add_board(root, 2 * board, args["serial"]);
            for (size_t side = 0; side < 2; side++)
                add_channel(root / "dboards/A/rx_frontends" / side, root / "rx_dsps" / side, 2 * board + side);
        }
    }

    void add_board(const fs_path &root, size_t c, const string &serial) {
        usrp::mboard_eeprom_t eeprom;
        eeprom["serial"] = serial;
        fixed(root / "eeprom", eeprom);
        fixed<string>(root / "name", link->call("model"));
        fixed(root / "tick_rate", 32e6);
        fixed(root / "rx_subdev_spec", usrp::subdev_spec_t("A:0 A:1"));
        fixed(root / "rx_codecs/A/gains", 0);
        choice(root / "clock_source", "clock", "clocks", c);
        choice(root / "time_source", "time", "clocks", c);
        sensor(root, "ref_locked", c);
        for (const string key : {"now", "pps"})
            _tree->create<time_spec_t>(root / "time" / key)
                .set_publisher([=] { return time_spec_t::from_ticks(std::stoll(link->call("get", key, c)), 1e9); })
                .add_coerced_subscriber([=](const time_spec_t &time) { link->call("set", key, c, time.to_ticks(1e9)); });
    }

    void add_channel(const fs_path &front, const fs_path &dsp, size_t c) {
        fixed<string>(front / "name", "Bench RX");
        choice(front / "antenna", "antenna", "antennas", c);
        sensor(front, "lo_locked", c);
        setting(front / "freq/value", "frequency", c);
        setting(front / "gains/PGA/value", "gain", c);
        setting(dsp / "rate/value", "rate", c);
        fixed(front / "freq/range", range("frequencies", 0));
        fixed(front / "gains/PGA/range", range("gains", 1));
        fixed(front / "bandwidth/value", 56e6);
        fixed(dsp / "freq/value", 0.0);
        fixed(dsp / "freq/range", meta_range_t(0.0, 0.0));
        _tree->create<bool>(front / "iq_balance/enable").add_coerced_subscriber([=](bool on) {
            link->call("set", "iq_tracking", c, on);
        });
    }

    template <class Value> void fixed(const fs_path &path, const Value &value) { _tree->create<Value>(path).set(value); }
    meta_range_t range(const char *key, double step) {
        const auto ends = link->list("offers", key);
        return meta_range_t(std::stod(ends.at(0)), std::stod(ends.at(1)), step);
    }
    void setting(const fs_path &path, const char *key, size_t c) {
        _tree->create<double>(path)
            .set_publisher([=] { return link->number("get", key, c); })
            .add_coerced_subscriber([=](double value) { link->call("set", key, c, value); });
    }
    void choice(const fs_path &path, const char *key, const char *offered, size_t c) {
        fixed(path / "options", link->list("offers", offered));
        _tree->create<string>(path / "value")
            .set_publisher([=] { return link->call("get", key, c); })
            .add_coerced_subscriber([=](const string &value) { link->call("set", key, c, value); });
    }
    void sensor(const fs_path &path, const char *key, size_t c) {
        _tree->create<sensor_value_t>(path / "sensors" / key).set_publisher([=] {
            return sensor_value_t(key, link->call("get", key, c) == "true", "locked", "unlocked");
        });
    }

    rx_streamer::sptr get_rx_stream(const stream_args_t &args) override { return std::make_shared<Streamer>(link, args); }
    tx_streamer::sptr get_tx_stream(const stream_args_t &) override { throw uhd::runtime_error("it only receives"); }
    bool recv_async_msg(async_metadata_t &, double) override { return false; }
};

static device_addrs_t find(const device_addr_t &hint) {
    if (hint.get("type", "") != "bench" or Link(hint["port"]).call("find", hint["serial"]).empty()) return {};
    return {hint};
}
static device::sptr make(const device_addr_t &args) { return std::make_shared<BenchDevice>(args); }
static const bool registered = (device::register_device(find, make, device::USRP), true);
