// Carries TLS transcripts over ns-3, one simulation per sample.
// It reads batches from standard input and reports events on standard output.

#include "batch.h"
#include "network.h"
#include "player.h"

#include <iomanip>
#include <iostream>

using namespace ns3;

namespace {

// ns-3's buffers never grow, so they start at the sizes to which Linux's do.
constexpr uint32_t SEND_BUFFER = 4 << 20;
constexpr uint32_t RECEIVE_BUFFER = 6 << 20;

// Counts what each side sends, and if asked, reports each packet.
class Tap {
  public:
    Tap(const NodeContainer& nodes, const Cell& cell) : m_trace(cell.trace) {
        for (const Side side : {CLIENT, SERVER}) {
            const auto node = nodes.Get(side);
            cell.ipv6 ? Watch<Ipv6>(node, side) : Watch<Ipv4>(node, side);
            // The link's device comes before the loopback. Only a point-to-point one has these sources.
            const auto device = node->GetDevice(0);
            device->TraceConnectWithoutContext("MacTxDrop", MakeBoundCallback(&Tap::Lost, this, side));
            device->TraceConnectWithoutContext("PhyRxDrop", MakeBoundCallback(&Tap::Lost, this, Peer(side)));
        }
    }

    void Report(Side side) const { std::cout << ' ' << m_packets[side] << ' ' << m_bytes[side] << ' ' << m_lost[side]; }

  private:
    static Side Peer(Side side) { return side == CLIENT ? SERVER : CLIENT; }

    template <typename Ip> void Watch(Ptr<Node> node, Side side) {
        node->GetObject<Ip>()->TraceConnectWithoutContext("Tx", MakeBoundCallback(&Tap::Sent<Ip>, this, side));
        node->GetObject<Ip>()->TraceConnectWithoutContext("Rx", MakeBoundCallback(&Tap::Arrived<Ip>, this, side));
    }

    // Neighbour discovery is left out, as ARP is.
    template <typename Ip> static bool IsTcp(Ptr<const Packet> packet) {
        Ipv6Header header;
        return std::is_same_v<Ip, Ipv4> ||
               (packet->PeekHeader(header) > 0 && header.GetNextHeader() == TcpL4Protocol::PROT_NUMBER);
    }

    template <typename Ip>
    static void Sent(Tap* tap, Side side, Ptr<const Packet> packet, Ptr<Ip> /*ip*/, uint32_t /*device*/) {
        if (IsTcp<Ip>(packet)) {
            tap->m_packets[side] += 1;
            tap->m_bytes[side] += packet->GetSize();
            tap->Trace("sent", side, packet);
        }
    }

    template <typename Ip>
    static void Arrived(Tap* tap, Side side, Ptr<const Packet> packet, Ptr<Ip> /*ip*/, uint32_t /*device*/) {
        if (IsTcp<Ip>(packet)) {
            tap->Trace("delivered", Peer(side), packet);
        }
    }

    static void Lost(Tap* tap, Side sender, Ptr<const Packet> /*packet*/) { tap->m_lost[sender] += 1; }

    void Trace(const char* event, Side from, Ptr<const Packet> packet) const {
        if (!m_trace) {
            return;
        }
        Bytes bytes(packet->GetSize());
        packet->CopyData(bytes.data(), packet->GetSize());
        std::cout << event << ' ' << +from << ' ' << NowNs() << ' ' << std::hex << std::setfill('0');
        for (const uint8_t byte : bytes) {
            std::cout << std::setw(2) << +byte;
        }
        std::cout << std::dec << '\n';
    }

    bool m_trace;
    Sides<uint32_t> m_packets{};
    Sides<uint64_t> m_bytes{};
    Sides<uint32_t> m_lost{};
};

class Handshake {
  public:
    Handshake(const Batch& batch, const Sample& sample)
        : m_cell(batch.cell),
          m_client(CLIENT, sample.transcript, batch.wires.at(sample.transcript.wire), [this] { Finish(); }),
          m_server(SERVER, sample.transcript, batch.wires.at(sample.transcript.wire), [this] { Finish(); }) {
        RngSeedManager::SetRun(sample.run);
        m_nodes.Create(2);
        const std::string& folder = m_cell.captureFolder;
        m_serverAddress = Connect(m_cell, m_nodes, folder.empty() ? "" : folder + "/" + std::to_string(sample.index));
    }

    void Run() {
        const Tap tap(m_nodes, m_cell);
        Simulator::ScheduleNow(&Handshake::Open, this);
        Simulator::Stop(NanoSeconds(m_cell.timeoutNs + 1));
        Simulator::Run();
        std::cout << "end";
        tap.Report(CLIENT);
        std::cout << ' ' << m_client.ComputeNs();
        tap.Report(SERVER);
        std::cout << ' ' << m_server.ComputeNs() << std::endl;
        Simulator::Destroy();
    }

  private:
    void Open() {
        const auto listener = NewSocket(SERVER);
        listener->Bind(m_serverAddress);
        listener->Listen();
        listener->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                                    MakeCallback(&Handshake::Accepted, this));
        const auto socket = NewSocket(CLIENT);
        socket->SetConnectCallback(MakeCallback(&Handshake::Connected, this), MakeNullCallback<void, Ptr<Socket>>());
        socket->Connect(m_serverAddress);
    }

    Ptr<Socket> NewSocket(Side side) {
        const auto socket = Socket::CreateSocket(m_nodes.Get(side), TcpSocketFactory::GetTypeId());
        socket->SetAttribute("SegmentSize", UintegerValue(m_cell.segmentBytes));
        socket->SetAttribute("InitialCwnd", UintegerValue(m_cell.initialWindow[side]));
        socket->SetAttribute("TcpNoDelay", BooleanValue(!m_cell.nagle[side]));
        socket->SetAttribute("SndBufSize", UintegerValue(SEND_BUFFER));
        socket->SetAttribute("RcvBufSize", UintegerValue(RECEIVE_BUFFER));
        DynamicCast<TcpSocketBase>(socket)->SetPacingStatus(m_cell.pacing);
        return socket;
    }

    void Connected(Ptr<Socket> socket) {
        std::cout << "connected " << NowNs() << '\n';
        m_client.Start(socket);
    }

    void Accepted(Ptr<Socket> socket, const Address& /*peer*/) { m_server.Start(socket); }

    void Finish() {
        if (++m_sidesDone == 2) {
            std::cout << "done\n";
            Simulator::Stop();
        }
    }

    const Cell& m_cell;
    NodeContainer m_nodes;
    Address m_serverAddress;
    Player m_client;
    Player m_server;
    int m_sidesDone = 0;
};

// The defaults that results rely on, as this ns-3 has them.
void ReportDefaults() {
    const std::map<std::string, std::vector<std::string>> attributes{
        {"ns3::TcpSocket",
         {"InitialSlowStartThreshold", "ConnTimeout", "ConnCount", "DataRetries", "DelAckTimeout", "DelAckCount"}},
        {"ns3::TcpSocketBase",
         {"MinRto", "ClockGranularity", "Sack", "Timestamp", "WindowScaling", "ReTxThreshold", "LimitedTransmit"}},
        {"ns3::TcpL4Protocol", {"RecoveryType"}},
        {"ns3::TcpCubic", {"HyStart"}},
        {"ns3::ArpL3Protocol", {"RequestJitter"}},
        {"ns3::FriisPropagationLossModel", {"Frequency", "SystemLoss"}},
        {"ns3::WifiPhy", {"TxPowerStart", "RxSensitivity", "RxNoiseFigure"}},
        {"ns3::ThresholdPreambleDetectionModel", {"MinimumRssi", "Threshold"}},
        {"ns3::WifiRemoteStationManager", {"RtsCtsThreshold", "MaxSsrc"}},
        {"ns3::IdealWifiManager", {"BerThreshold"}},
    };
    for (const auto& [type, names] : attributes) {
        const TypeId id = TypeId::LookupByName(type);
        for (size_t i = 0; i < id.GetAttributeN(); ++i) {
            const auto attribute = id.GetAttribute(i);
            if (std::find(names.begin(), names.end(), attribute.name) != names.end()) {
                std::cout << "default " << type << "::" << attribute.name << ' '
                          << attribute.initialValue->SerializeToString(attribute.checker) << '\n';
            }
        }
    }
    std::cout << "ready" << std::endl;
}

} // namespace

int main() {
    std::ios::sync_with_stdio(false);
    ReportDefaults();
    for (Batch batch; std::cin >> batch;) {
        // Only a capture's readers look at checksums.
        GlobalValue::Bind("ChecksumEnabled", BooleanValue(!batch.cell.captureFolder.empty()));
        for (const Sample& sample : batch.samples) {
            Handshake(batch, sample).Run();
        }
    }
}
