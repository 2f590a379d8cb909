// A batch of samples, as pqshake sends it. `src/protocol.rs` describes the format.
#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <set>
#include <string>
#include <vector>

enum Side : uint8_t { CLIENT, SERVER };
template <typename T> using Sides = std::array<T, 2>;
using Bytes = std::vector<uint8_t>;

struct Step {
    uint32_t needs = 0;
    int64_t computeNs = 0;
    uint32_t writes = 0;
};

struct Transcript {
    size_t wire = 0;
    // Added to a step that has had to wait for its input.
    Sides<int64_t> wakeupNs{};
    Sides<std::vector<Step>> steps;
};

// The Gilbert-Elliott model, of which random loss is the case that stays in the good state.
struct Loss {
    double startsBad = 0;
    double toBad = 0;
    double toGood = 0;
    double inBad = 0;
    double inGood = 0;
};

struct Cell {
    int64_t delayNs = 0;
    bool ipv6 = false;
    Sides<uint64_t> bitsPerSecond{};
    uint16_t mtu = 0;
    uint32_t segmentBytes = 0;
    uint32_t queuePackets = 0;
    std::string wifi;
    double distanceMetres = 0;
    Loss loss;
    Sides<std::set<uint32_t>> drops;
    Sides<uint32_t> initialWindow{};
    std::string congestionControl;
    bool pacing = false;
    Sides<bool> nagle{};
    int64_t timeoutNs = 0;
    bool trace = false;
    std::string captureFolder;
};

struct Sample {
    uint64_t index = 0;
    uint64_t run = 0;
    Transcript transcript;
};

struct Batch {
    Cell cell;
    std::vector<Sides<Bytes>> wires;
    std::vector<Sample> samples;
};

template <typename T> T Read(std::istream& in) {
    T value{};
    in >> value;
    return value;
}

// Hexadecimal after an `x`, so that no bytes are still a word.
inline Bytes ReadBytes(std::istream& in) {
    const auto hex = Read<std::string>(in);
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    Bytes bytes;
    for (size_t i = 1; i + 1 < hex.size(); i += 2) {
        bytes.push_back(static_cast<uint8_t>(digit(hex[i]) << 4 | digit(hex[i + 1])));
    }
    return bytes;
}

inline std::istream& operator>>(std::istream& in, Cell& cell) {
    in >> cell.delayNs >> cell.ipv6 >> cell.mtu >> cell.segmentBytes >> cell.queuePackets;
    in >> cell.wifi >> cell.distanceMetres;
    Loss& loss = cell.loss;
    in >> loss.startsBad >> loss.toBad >> loss.toGood >> loss.inBad >> loss.inGood;
    for (const Side side : {CLIENT, SERVER}) {
        in >> cell.bitsPerSecond[side] >> cell.initialWindow[side];
        for (auto count = Read<size_t>(in); count > 0; --count) {
            cell.drops[side].insert(Read<uint32_t>(in));
        }
    }
    in >> cell.congestionControl >> cell.pacing >> cell.nagle[CLIENT] >> cell.nagle[SERVER];
    in >> cell.timeoutNs >> cell.trace;
    const Bytes folder = ReadBytes(in);
    cell.captureFolder.assign(folder.begin(), folder.end());
    return in;
}

inline std::istream& operator>>(std::istream& in, Sample& sample) {
    in >> sample.index >> sample.run >> sample.transcript.wire;
    for (const Side side : {CLIENT, SERVER}) {
        in >> sample.transcript.wakeupNs[side];
        auto& steps = sample.transcript.steps[side];
        steps.resize(Read<size_t>(in));
        for (Step& step : steps) {
            in >> step.needs >> step.computeNs >> step.writes;
        }
    }
    return in;
}

inline std::istream& operator>>(std::istream& in, Batch& batch) {
    batch = {};
    in >> batch.cell;
    batch.wires.resize(Read<size_t>(in));
    for (auto& wire : batch.wires) {
        wire[CLIENT] = ReadBytes(in);
        wire[SERVER] = ReadBytes(in);
    }
    batch.samples.resize(Read<size_t>(in));
    for (Sample& sample : batch.samples) {
        in >> sample;
    }
    return in;
}
