// An application that plays one side of a transcript on an ns-3 socket.
#pragma once

#include "batch.h"

#include <ns3/core-module.h>
#include <ns3/network-module.h>

#include <algorithm>
#include <functional>
#include <iostream>

inline int64_t NowNs() { return ns3::Simulator::Now().GetNanoSeconds(); }

class Player {
  public:
    Player(Side side, const Transcript& transcript, const Sides<Bytes>& wire, std::function<void()> onDone)
        : m_side(side), m_steps(transcript.steps[side]), m_own(wire[side]), m_peers(wire[1 - side]),
          m_wakeupNs(transcript.wakeupNs[side]), m_onDone(std::move(onDone)) {}

    void Start(ns3::Ptr<ns3::Socket> socket) {
        m_socket = socket;
        socket->SetRecvCallback(ns3::MakeCallback(&Player::Receive, this));
        socket->SetSendCallback(ns3::MakeCallback(&Player::Send, this));
        Advance();
    }

    [[nodiscard]] int64_t ComputeNs() const { return m_computeNs; }

  private:
    void Receive(ns3::Ptr<ns3::Socket> /*socket*/) {
        for (auto packet = m_socket->Recv(); packet && packet->GetSize() > 0; packet = m_socket->Recv()) {
            Bytes bytes(packet->GetSize());
            packet->CopyData(bytes.data(), packet->GetSize());
            const bool isIntact = m_received + bytes.size() <= m_peers.size() &&
                                  std::equal(bytes.begin(), bytes.end(), m_peers.begin() + m_received);
            NS_ABORT_MSG_UNLESS(isIntact, "the socket delivered other bytes than were written");
            m_received += packet->GetSize();
        }
        std::cout << "arrived " << 1 - m_side << ' ' << m_received << ' ' << NowNs() << '\n';
        Advance();
    }

    // Also called when there is room again for a write that did not fit.
    void Send(ns3::Ptr<ns3::Socket> /*socket*/, uint32_t /*room*/) {
        const uint32_t count = std::min(m_written - m_sent, m_socket->GetTxAvailable());
        if (count > 0) {
            const uint8_t* start = m_own.data() + m_sent;
            m_sent += count;
            NS_ABORT_MSG_IF(m_socket->Send(start, count, 0) < 0, "the socket refused a write");
            std::cout << "written " << +m_side << ' ' << m_sent << ' ' << NowNs() << '\n';
        }
        Advance();
    }

    void Advance() {
        if (!m_isComputing && m_sent == m_written && m_next < m_steps.size() &&
            m_received >= m_steps[m_next].needs) {
            m_isComputing = true;
            m_computeNs += m_steps[m_next].computeNs;
            const int64_t wakeupNs = m_idleSinceNs == NowNs() ? 0 : m_wakeupNs;
            ns3::Simulator::Schedule(ns3::NanoSeconds(wakeupNs + m_steps[m_next].computeNs), &Player::EndStep, this);
        }
    }

    void EndStep() {
        m_isComputing = false;
        m_idleSinceNs = NowNs();
        std::cout << "computed " << +m_side << ' ' << m_steps[m_next].needs << ' ' << NowNs() << '\n';
        m_written += m_steps[m_next++].writes;
        Send(m_socket, 0);
        if (m_next == m_steps.size()) {
            m_onDone();
        }
    }

    Side m_side;
    const std::vector<Step>& m_steps;
    const Bytes& m_own;
    const Bytes& m_peers;
    int64_t m_wakeupNs;
    std::function<void()> m_onDone;
    ns3::Ptr<ns3::Socket> m_socket;
    size_t m_next = 0;
    bool m_isComputing = false;
    int64_t m_computeNs = 0;
    int64_t m_idleSinceNs = -1;
    uint32_t m_received = 0;
    // By the transcript, and into the socket.
    uint32_t m_written = 0;
    uint32_t m_sent = 0;
};
