// Two nodes, and the point-to-point link or the Wi-Fi channel between them.
#pragma once

#include "batch.h"

#include <ns3/core-module.h>
#include <ns3/internet-module.h>
#include <ns3/mobility-module.h>
#include <ns3/network-module.h>
#include <ns3/point-to-point-module.h>
#include <ns3/traffic-control-module.h>
#include <ns3/wifi-module.h>

#include <map>

// Every random variable gets a stream by number. Automatic ones would depend on how many
// samples the process had run before.
enum Stream : uint16_t { LOSS_STREAMS = 0, INTERNET_STREAMS = 100, WIFI_STREAMS = 1000 };

// Loses, as they arrive, the packets that chance or the user's script takes.
class LossModel : public ns3::ErrorModel {
  public:
    LossModel(const Cell& cell, Side sender) : m_loss(cell.loss), m_drops(cell.drops[sender]) {
        m_dice->SetStream(static_cast<int64_t>(LOSS_STREAMS) + sender);
        m_isBad = Happens(m_loss.startsBad);
    }

  private:
    bool DoCorrupt(ns3::Ptr<ns3::Packet> /*packet*/) override {
        const bool isLost = Happens(m_isBad ? m_loss.inBad : m_loss.inGood);
        m_isBad = m_isBad != Happens(m_isBad ? m_loss.toGood : m_loss.toBad);
        return m_drops.count(++m_seen) > 0 || isLost;
    }

    void DoReset() override {}

    bool Happens(double chance) { return m_dice->GetValue() < chance; }

    Loss m_loss;
    std::set<uint32_t> m_drops;
    ns3::Ptr<ns3::UniformRandomVariable> m_dice = ns3::CreateObject<ns3::UniformRandomVariable>();
    bool m_isBad = false;
    uint32_t m_seen = 0;
};

inline void Capture(ns3::PcapHelperForDevice& helper, const ns3::NetDeviceContainer& devices,
                    const std::string& prefix) {
    if (!prefix.empty()) {
        helper.EnablePcap(prefix + "-client.pcap", devices.Get(CLIENT), false, true);
        helper.EnablePcap(prefix + "-server.pcap", devices.Get(SERVER), false, true);
    }
}

inline ns3::NetDeviceContainer PointToPoint(const Cell& cell, const ns3::NodeContainer& nodes,
                                            const std::string& capturePrefix) {
    using namespace ns3;
    PointToPointHelper link;
    link.SetChannelAttribute("Delay", TimeValue(NanoSeconds(cell.delayNs)));
    const QueueSize queue(QueueSizeUnit::PACKETS, cell.queuePackets);
    link.SetQueue("ns3::DropTailQueue", "MaxSize", QueueSizeValue(queue));
    NetDeviceContainer devices = link.Install(nodes);
    for (const Side sender : {CLIENT, SERVER}) {
        devices.Get(sender)->SetAttribute("DataRate", DataRateValue(DataRate(cell.bitsPerSecond[sender])));
        const auto receiver = DynamicCast<PointToPointNetDevice>(devices.Get(1 - sender));
        receiver->SetReceiveErrorModel(CreateObject<LossModel>(cell, sender));
    }
    Capture(link, devices, capturePrefix);
    return devices;
}

// Ad hoc, with Friis loss and constant-speed delay, as Kim et al. (2023) have it.
inline ns3::NetDeviceContainer WiFi(const Cell& cell, const ns3::NodeContainer& nodes,
                                    const std::string& capturePrefix) {
    using namespace ns3;
    static const std::map<std::string, WifiStandard> standards{
        {"802.11a", WIFI_STANDARD_80211a},   {"802.11b", WIFI_STANDARD_80211b},
        {"802.11g", WIFI_STANDARD_80211g},   {"802.11p", WIFI_STANDARD_80211p},
        {"802.11n", WIFI_STANDARD_80211n},   {"802.11ac", WIFI_STANDARD_80211ac},
        {"802.11ax", WIFI_STANDARD_80211ax},
    };
    YansWifiChannelHelper channel;
    channel.SetPropagationDelay("ns3::ConstantSpeedPropagationDelayModel");
    channel.AddPropagationLoss("ns3::FriisPropagationLossModel");
    YansWifiPhyHelper phy;
    phy.SetChannel(channel.Create());
    phy.SetPcapDataLinkType(WifiPhyHelper::DLT_IEEE802_11_RADIO);
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac");
    WifiHelper wifi;
    wifi.SetStandard(standards.at(cell.wifi));
    wifi.SetRemoteStationManager("ns3::IdealWifiManager");
    NetDeviceContainer devices = wifi.Install(phy, mac, nodes);
    wifi.AssignStreams(devices, WIFI_STREAMS);
    for (const Side side : {CLIENT, SERVER}) {
        const auto position = CreateObject<ConstantPositionMobilityModel>();
        position->SetPosition(Vector(side == SERVER ? cell.distanceMetres : 0, 0, 0));
        nodes.Get(side)->AggregateObject(position);
    }
    Capture(phy, devices, capturePrefix);
    return devices;
}

constexpr uint16_t PORT = 443;

// Gives the server's address and port.
inline ns3::Address AssignAddresses(const Cell& cell, const ns3::NetDeviceContainer& devices) {
    using namespace ns3;
    if (!cell.ipv6) {
        const Ipv4InterfaceContainer addresses = Ipv4AddressHelper("10.0.0.0", "255.255.255.0").Assign(devices);
        return InetSocketAddress(addresses.GetAddress(SERVER), PORT);
    }
    for (const Side side : {CLIENT, SERVER}) {
        // The hosts are up before the handshake begins, and so neither test their addresses nor look for routers.
        devices.Get(side)->GetNode()->GetObject<Icmpv6L4Protocol>()->SetAttribute("DAD", BooleanValue(false));
        devices.Get(side)->GetNode()->GetObject<Ipv6>()->SetAttribute("IpForward", BooleanValue(true));
    }
    const Ipv6InterfaceContainer addresses = Ipv6AddressHelper("fd00::", Ipv6Prefix(64)).Assign(devices);
    return Inet6SocketAddress(addresses.GetAddress(SERVER, 1), PORT);
}

inline ns3::Address Connect(const Cell& cell, const ns3::NodeContainer& nodes, const std::string& capturePrefix) {
    using namespace ns3;
    const NetDeviceContainer devices = cell.wifi == "none" ? PointToPoint(cell, nodes, capturePrefix)
                                                           : WiFi(cell, nodes, capturePrefix);
    InternetStackHelper internet;
    internet.SetIpv4StackInstall(!cell.ipv6);
    internet.SetIpv6StackInstall(cell.ipv6);
    internet.SetRoutingHelper(Ipv4StaticRoutingHelper());
    internet.Install(nodes);
    internet.AssignStreams(nodes, INTERNET_STREAMS);
    for (const Side side : {CLIENT, SERVER}) {
        NS_ABORT_MSG_UNLESS(devices.Get(side)->SetMtu(cell.mtu), "the device refuses this MTU");
        const TypeId algorithm = TypeId::LookupByName(cell.congestionControl);
        nodes.Get(side)->GetObject<TcpL4Protocol>()->SetAttribute("SocketType", TypeIdValue(algorithm));
    }
    const Address server = AssignAddresses(cell, devices);
    // Assigning addresses adds FqCoDel, and the cell's queue is a plain one.
    TrafficControlHelper().Uninstall(devices);
    return server;
}
